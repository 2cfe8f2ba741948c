package browser

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/proofbox/proofbox/orchestrator/report"
	"github.com/proofbox/proofbox/tests/need"
)

// tab is a page in a browser. When the test ends, it fails if the page wrote to the console or asked
// for anything but itself.
type tab struct {
	t   testing.TB
	ctx context.Context

	mu       sync.Mutex
	address  string
	requests int
	faults   []string
}

func newTab(t testing.TB) *tab {
	t.Helper()
	ctx, end := Launch(context.Background(), need.Program(t, "chromium"))
	p := &tab{t: t, ctx: ctx}
	t.Cleanup(end)
	p.do(chromedp.EmulateViewport(1366, 900))
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			p.mu.Lock()
			p.faults = append(p.faults, message.String())
			p.mu.Unlock()
		}
	}()
	if err := chromedp.Listen(ctx, p.hear); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if faults := p.takeFaults(); len(faults) > 0 {
			t.Errorf("the page misbehaved:\n%s", strings.Join(faults, "\n"))
		}
	})
	return p
}

func (p *tab) hear(event any) {
	sent, ok := event.(*network.EventRequestWillBeSent)
	if !ok || strings.HasPrefix(sent.Request.URL, "data:") {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.requests++; !strings.HasPrefix(sent.Request.URL, p.address) {
		p.faults = append(p.faults, "request for "+sent.Request.URL)
	}
}

func (p *tab) takeFaults() (faults []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if faults, p.faults = p.faults, nil; p.requests == 0 {
		faults = append(faults, "not even its own request was heard")
	}
	return faults
}

func (p *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, actions...); err != nil {
		p.t.Fatal(err)
	}
}

func (p *tab) open(address string) {
	p.t.Helper()
	p.mu.Lock()
	p.address = address
	p.mu.Unlock()
	p.do(chromedp.Navigate(address))
}

// openReport writes the report of some runs, and opens it.
func (p *tab) openReport(dirs ...string) {
	p.t.Helper()
	path := filepath.Join(p.t.TempDir(), report.File)
	if err := report.Save(path, dirs...); err != nil {
		p.t.Fatal(err)
	}
	p.open(FileURL(path))
}

func evaluate[T string | int | bool | []int](p *tab, script string) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](script))
	if err != nil {
		p.t.Fatalf("%s: %v", script, err)
	}
	return value
}

func (p *tab) text(selector string) string {
	p.t.Helper()
	return evaluate[string](p, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent).join('\n')`, selector))
}

func (p *tab) count(selector string) int {
	p.t.Helper()
	return evaluate[int](p, fmt.Sprintf(`document.querySelectorAll(%q).length`, selector))
}

// drawn counts the nodes that a picture draws with a mark.
func (p *tab) drawn(picture, mark string) int {
	p.t.Helper()
	return strings.Count(evaluate[string](p, fmt.Sprintf(`document.querySelector('%s [data-mark=%s]')?.getAttribute('d') ?? ''`, picture, mark)), "M")
}

// toStep clicks a step on the timeline, by its number from 1.
func (p *tab) toStep(n int) {
	p.t.Helper()
	evaluate[bool](p, fmt.Sprintf(`document.querySelector('[data-step="%d"]').click(), true`, n-1))
}

// await waits until an element holds some text.
func (p *tab) await(selector, text string) {
	p.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !strings.Contains(p.text(selector), text); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("%s never held %q, but %q", selector, text, p.text(selector))
		}
	}
}

func (p *tab) holds(selector string, texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		if found := p.text(selector); !strings.Contains(found, text) {
			p.t.Errorf("%s lacks %q: %q", selector, text, found)
		}
	}
}
