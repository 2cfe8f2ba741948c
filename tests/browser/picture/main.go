// Picture photographs a report at the end of some steps, and sets the photographs side by side.
//
//	picture REPORT.html OUT.png STEP...
package main

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"log"
	"os"

	"github.com/chromedp/chromedp"

	"github.com/proofbox/proofbox/tests/browser"
)

// pose leaves only the pictures, at one step.
const pose = `new Promise(done => {
	document.head.insertAdjacentHTML('beforeend', '<style>body{padding:0} #verdict,.controls,.timeline,#log,#doing{display:none!important} #stage{margin:0;border:0;border-radius:0;text-align:center;gap:0} .now{min-height:0} #clock{margin:0} #legend{height:3em;align-content:start;font-size:13px}</style>');
	addEventListener('hashchange', () => done(true), {once: true});
	location.hash = 'step=' + %q;
})`

func main() {
	if len(os.Args) < 4 {
		log.Fatal("usage: picture REPORT.html OUT.png STEP...")
	}
	if err := photograph(os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		log.Fatal(err)
	}
}

func photograph(report, out string, steps []string) error {
	ctx, end := browser.Launch(context.Background(), "chromium")
	defer end()
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(470, 1000, chromedp.EmulateScale(1.5)), chromedp.Navigate(browser.FileURL(report))); err != nil {
		return err
	}
	var strip *image.RGBA
	for i, step := range steps {
		if _, err := chromedp.Run(ctx, chromedp.Evaluate[bool](fmt.Sprintf(pose, step), chromedp.EvalAwaitPromise)); err != nil {
			return err
		}
		shot, err := chromedp.Run(ctx, chromedp.Screenshot(chromedp.CSS("#stage")))
		if err != nil {
			return err
		}
		panel, err := png.Decode(bytes.NewReader(shot))
		if err != nil {
			return err
		}
		size := panel.Bounds().Size()
		if strip == nil {
			strip = image.NewRGBA(image.Rect(0, 0, size.X*len(steps), size.Y))
		}
		draw.Draw(strip, panel.Bounds().Add(image.Pt(i*size.X, 0)), panel, image.Point{}, draw.Src)
	}
	var file bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&file, strip); err != nil {
		return err
	}
	return os.WriteFile(out, file.Bytes(), 0o666)
}
