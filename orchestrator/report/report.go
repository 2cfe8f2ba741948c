// Package report turns run folders into pages: one HTML file that works offline, or the same page
// served while a lab runs. It also writes verdicts as JUnit XML.
//
// Everything is worked out here. The page's script only draws the scene that it is given.
package report

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/proofbox/proofbox/orchestrator/internal/expect"
)

// File is the name of the report in a run folder.
const File = "report.html"

// MaxRuns is the most runs that one page compares.
const MaxRuns = 12

// errTooMany is the error for more runs than MaxRuns.
var errTooMany = fmt.Errorf("a report compares at most %d runs; a sweep sums up more", MaxRuns)

// Write writes the report of one run folder, or the comparison of several. A folder that cannot be
// read gives one of the errors of the package record.
func Write(w io.Writer, dirs ...string) error {
	if len(dirs) == 0 {
		return errors.New("a report needs a run folder")
	} else if len(dirs) > MaxRuns {
		return errTooMany
	}
	runs := make([]*run, len(dirs))
	for i, dir := range dirs {
		var err error
		if runs[i], err = readRun(dir, false); err != nil {
			return err
		}
	}
	if len(runs) > 1 {
		return templates().ExecuteTemplate(w, "compare.html", compare(runs))
	}
	return runs[0].write(w)
}

// Save is Write into a file, which is left alone if a folder cannot be read.
func Save(path string, dirs ...string) error {
	var page bytes.Buffer
	if err := Write(&page, dirs...); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, page.Bytes(), 0o666)
}

func (r *run) write(w io.Writer) error {
	shown, err := r.scene()
	if err != nil {
		return err
	}
	return templates().ExecuteTemplate(w, "run.html", struct {
		Run    *run
		Scene  *scene
		Charts []figure
	}{r, shown, r.charts()})
}

//go:embed page
var files embed.FS

func asset(name string) string {
	text, err := files.ReadFile("page/" + name)
	if err != nil {
		panic(err) // it is embedded
	}
	return string(text)
}

var templates = sync.OnceValue(func() *template.Template {
	script := strings.Join([]string{asset("marks.js"), asset("ring.js"), asset("map.js"), asset("timeline.js"), asset("player.js")}, "\n")
	hash := sha256.Sum256([]byte(script))
	return template.Must(template.New("").Funcs(template.FuncMap{
		"style":  func() template.CSS { return template.CSS(asset("style.css")) },
		"script": func() template.JS { return template.JS(script) },
		"land":   func() string { return asset("land.path") },
		"number": expect.Number,
		"plural": plural,
		"policy": func() string { // the browser runs no other script, and asks no other host
			return "default-src 'none'; connect-src 'self'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'"
		},
	}).ParseFS(files, "page/*.html"))
})

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// clip bounds users' text.
func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// spaced picks at most so many items, evenly from first to last.
func spaced[T any](items []T, most int) []T {
	if len(items) <= most {
		return items
	}
	picked := make([]T, most)
	for i := range picked {
		picked[i] = items[i*(len(items)-1)/max(most-1, 1)]
	}
	return picked
}
