// Package browser tests reports and the live view in headless Chromium.
package browser

import (
	"context"
	"net/url"
	"path/filepath"
	"slices"
	"time"

	"github.com/chromedp/chromedp"
)

// Launch starts a Chromium that can resolve no name, and returns the context of its tab.
func Launch(ctx context.Context, program string) (context.Context, context.CancelFunc) {
	ctx, end := chromedp.NewExecAllocator(ctx, slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program), chromedp.NoSandbox, chromedp.DisableGPU, chromedp.WSURLReadTimeout(3 * time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("force-prefers-reduced-motion", true),
	})...)
	ctx, _ = chromedp.NewContext(ctx) // it ends with the browser
	return ctx, end
}

// FileURL is the address of a file.
func FileURL(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String()
}
