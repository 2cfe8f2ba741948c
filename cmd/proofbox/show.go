package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"sync"

	"github.com/spf13/cobra"

	"github.com/proofbox/proofbox/orchestrator"
	"github.com/proofbox/proofbox/orchestrator/console"
	"github.com/proofbox/proofbox/orchestrator/record"
	"github.com/proofbox/proofbox/orchestrator/report"
	"github.com/proofbox/proofbox/topologies"
)

// show is how a run is put before people: live, at a lecture's pace, and afterwards as a report.
type show struct {
	watch, pause, stay, report bool
	port                       int
	speed                      float64

	cmd *cobra.Command
	dir string // the run folder, once there is one
}

// addShowFlags gives a command the flags of a show.
func addShowFlags(cmd *cobra.Command, watch bool) *show {
	s, flags := &show{cmd: cmd}, cmd.Flags()
	flags.BoolVar(&s.watch, "watch", watch, "serve a live view on this machine, and print its address")
	flags.IntVar(&s.port, "port", 0, "the live view's port (default: any free one)")
	flags.BoolVar(&s.pause, "pause", false, "wait for Enter before each step")
	flags.BoolVar(&s.stay, "stay", false, "keep the lab up after the last step, until Enter or Ctrl-C")
	flags.Float64Var(&s.speed, "speed", 0, "play the simulator at so many lab seconds a second (default: as fast as it goes)")
	flags.BoolVar(&s.report, "report", false, "leave "+report.File+" in the run folder (default: in containers, or if watched)")
	return s
}

// run plays a topology as the flags ask.
func (s *show) run(ctx context.Context, c *console.Console, file *topologies.File, cfg orchestrator.Config) (*record.Result, error) {
	switch {
	case s.speed < 0 || s.speed > 1e6 || math.IsNaN(s.speed):
		return nil, usageError{errors.New("--speed is a number of lab seconds a second, up to a million")}
	case s.speed > 0 && cfg.Runtime != orchestrator.Sim && (cfg.Runtime != "" || file.Runtime != orchestrator.Sim):
		return nil, usageError{errors.New("containers run in real time: --speed needs --runtime sim")}
	}
	var view *report.View
	if s.watch || s.port != 0 {
		var err error
		if view, err = report.Listen(s.port); err != nil {
			return nil, usageError{err}
		}
		defer view.Close()
	}
	planned := cfg.Hooks.Planned
	cfg.Hooks.Planned = func(dir string, result *record.Result, warnings []string) {
		planned(dir, result, warnings)
		if !s.cmd.Flags().Changed("report") { // reading its folder back would be a good part of a simulation's time
			s.report = view != nil || result.Runtime != orchestrator.Sim
		}
		if s.dir = dir; view != nil {
			view.Follow(dir)
			c.Printf("watch it at %s", view.URL)
		}
	}
	s.pace(c, &cfg)
	return orchestrator.Run(ctx, file, cfg)
}

// pace holds a run back for an audience.
func (s *show) pace(c *console.Console, cfg *orchestrator.Config) {
	cfg.Speed = s.speed
	if announce := cfg.Hooks.Step; s.pause {
		cfg.Hooks.Step = func(ctx context.Context, index int, step topologies.Step) error {
			if err := announce(ctx, index, step); err != nil {
				return err
			}
			c.Printf("    press Enter to play it")
			select {
			case <-enters(): // at the end of the input the run goes on by itself
			case <-ctx.Done():
			}
			return ctx.Err()
		}
	}
	if s.stay {
		cfg.Hooks.Hold = func(ctx context.Context, _ *record.Result) {
			c.Printf("The lab stays up until Enter or Ctrl-C.")
			select {
			case _, pressed := <-enters():
				if !pressed {
					<-ctx.Done()
				}
			case <-ctx.Done():
			}
		}
	}
}

// enters gives a value for each line of standard input, and closes at its end.
var enters = sync.OnceValue(func() <-chan struct{} {
	lines := make(chan struct{})
	go func() {
		defer close(lines)
		for input := bufio.NewScanner(os.Stdin); input.Scan(); {
			lines <- struct{}{}
		}
	}()
	return lines
})

// leaveReport writes the report of a run that has ended.
func (s *show) leaveReport(c *console.Console) error {
	if s.dir == "" {
		return nil
	} else if !s.report {
		c.Printf("to see it: proofbox report %s", s.dir)
		return nil
	}
	path := filepath.Join(s.dir, report.File)
	if err := report.Save(path, s.dir); err != nil {
		return fmt.Errorf("writing the report: %w", err)
	}
	c.Printf("report: %s", path)
	return nil
}
