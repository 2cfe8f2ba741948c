package console

import (
	"fmt"
	"time"

	"github.com/schollz/progressbar/v3"
)

// progress draws a bar on a terminal, and elsewhere writes a line for each quarter of a long phase.
func (c *Console) progress(phase string, done, total int) {
	const long = 20
	c.mu.Lock()
	defer c.mu.Unlock()
	if phase != c.phase || done == 0 {
		c.clearBar()
		c.phase, c.quarter = phase, 0
	}
	if !c.terminal {
		if quarter := 4 * done / max(total, 1); quarter > c.quarter && (total >= long || done == total) {
			c.quarter = quarter
			fmt.Fprintf(c.out, "%s %d/%d\n", phase, done, total)
		}
		return
	}
	if c.bar == nil {
		c.bar = progressbar.NewOptions(max(total, 1),
			progressbar.OptionSetWriter(c.out), progressbar.OptionSetDescription(phase), progressbar.OptionShowCount(),
			progressbar.OptionThrottle(50*time.Millisecond), progressbar.OptionClearOnFinish())
	}
	if _ = c.bar.Set(done); done >= total { // a bar that cannot be drawn harms nothing
		c.clearBar()
	}
}

func (c *Console) clearBar() {
	if c.bar != nil {
		_ = c.bar.Clear()
		c.bar = nil
	}
}
