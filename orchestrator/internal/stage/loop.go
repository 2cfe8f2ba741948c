package stage

import (
	"context"
	"math"
	"slices"
	"sort"
	"sync"
	"time"
)

// Forever is a time that no lab reaches.
const Forever = time.Duration(math.MaxInt64)

// jobPoll is how soon the loop sees that a background job has ended.
const jobPoll = 2 * time.Millisecond

type loop struct {
	timers []timer // the soonest last; there are few, as each activity sets only its next
	failed error

	jobs  int
	mu    sync.Mutex
	ended []func()
}

type timer struct {
	at   time.Duration
	call func()
}

// At calls f from the loop when the lab's time reaches at.
func (s *Stage) At(at time.Duration, f func()) {
	timers := s.loop.timers
	i := sort.Search(len(timers), func(i int) bool { return timers[i].at <= at })
	s.loop.timers = slices.Insert(timers, i, timer{at, f})
}

// Fail makes the loop return an error.
func (s *Stage) Fail(err error) {
	if s.loop.failed == nil {
		s.loop.failed = err
	}
}

// Run lets the lab go on until the given time, or until done, which may be nil, says so.
func (s *Stage) Run(ctx context.Context, until time.Duration, done func() bool) error {
	l := &s.loop
	for {
		s.reap()
		for n := len(l.timers); n > 0 && l.timers[n-1].at <= s.Now(); n = len(l.timers) {
			due := l.timers[n-1]
			l.timers = l.timers[:n-1]
			due.call()
		}
		if err := l.failed; err != nil {
			l.failed = nil
			return err
		}
		if done != nil && done() || s.Now() >= until {
			return nil
		}
		wake := until
		if n := len(l.timers); n > 0 {
			wake = min(wake, l.timers[n-1].at)
		}
		if l.jobs > 0 {
			wake = min(wake, s.Now()+jobPoll)
		}
		e, ok, err := s.Runtime.Next(ctx, min(wake, s.Now()+time.Hour))
		if ok {
			err = s.observe(e)
		}
		if err != nil {
			return err
		}
	}
}

// Go runs a job beside the loop, then calls from the loop the function that the job returned.
func (s *Stage) Go(job func() (then func())) {
	l := &s.loop
	l.jobs++
	go func() {
		then := job()
		l.mu.Lock()
		defer l.mu.Unlock()
		l.ended = append(l.ended, then)
	}()
}

func (s *Stage) reap() {
	l := &s.loop
	if l.jobs == 0 {
		return
	}
	l.mu.Lock()
	ended := l.ended
	l.ended = nil
	l.mu.Unlock()
	for _, then := range ended {
		l.jobs--
		then()
	}
}

// While makes a slow call on the runtime. In containers the loop goes on meanwhile, so that load
// keeps its pace.
func (s *Stage) While(ctx context.Context, call func(context.Context) error) error {
	if s.Plan.Simulated {
		return call(ctx)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var result error
	returned := false
	s.Go(func() func() {
		err := call(ctx)
		return func() { result, returned = err, true }
	})
	if err := s.Run(ctx, Forever, func() bool { return returned }); err != nil {
		return err
	}
	return result
}
