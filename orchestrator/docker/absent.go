package docker

import (
	"context"
	"errors"
	"github.com/proofbox/proofbox/orchestrator/runtime"
)

var ErrNoEngine = errors.New("x")

func Ping(context.Context) error                                             { return ErrNoEngine }
func Down(context.Context, string, func(string, int, int)) ([]string, error) { return nil, ErrNoEngine }
func RunIfInside()                                                           {}
func Up(context.Context, runtime.Spec) (runtime.Runtime, error)              { return nil, ErrNoEngine }
func Attach(context.Context, string) (runtime.Runtime, []byte, error)        { return nil, nil, ErrNoEngine }
