package report

import (
	"encoding/xml"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/proofbox/proofbox/orchestrator/record"
)

// folder copies the fixture of format 1, with some files rewritten.
func folder(t testing.TB, edits map[string]func(string) string) string {
	t.Helper()
	dir := t.TempDir()
	if err := errors.Join(os.CopyFS(dir, os.DirFS("../record/testdata/format1")), os.MkdirAll(filepath.Join(dir, record.LogsDir), 0o777)); err != nil {
		t.Fatal(err)
	}
	for name, edit := range edits {
		text, _ := os.ReadFile(filepath.Join(dir, name)) // it may be a new one
		if err := os.WriteFile(filepath.Join(dir, name), []byte(edit(string(text))), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func replace(old, with string) func(string) string {
	return func(text string) string { return strings.Replace(text, old, with, 1) }
}

func add(line string) func(string) string { return func(text string) string { return text + line } }

func half(text string) string { return text[:len(text)/2] }

var killed = map[string]func(string) string{record.ResultFile: replace(`"ok":true,"finished":true`, `"ok":false,"finished":false`), record.OpsFile: add(`{"step":`)}

func TestAFolderThatCannotBeReadSaysWhy(t *testing.T) {
	for _, c := range []struct {
		file string
		edit func(string) string
		want error
	}{
		{record.ResultFile, half, record.ErrTruncated},
		{record.ResultFile, replace(`"format":1`, `"format":2`), record.ErrNewer},
		{record.ResultFile, func(string) string { return `{"tests": 3}` }, record.ErrForeign},
		{record.OpsFile, add(`{"step":`), record.ErrTruncated},
		{record.TopologyFile, add("[["), record.ErrTruncated},
		{record.RingsFile, add(`{"at":1,"count":1,"of":[0]}`), record.ErrTruncated},
		{record.EventsFile, add(`{"at":1,"is":"kill","nodes":[9999]}`), record.ErrTruncated},
	} {
		if err := Write(io.Discard, folder(t, map[string]func(string) string{c.file: c.edit})); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", c.file, err, c.want)
		}
	}
}

func TestAKilledRunIsNeverShownAsPassed(t *testing.T) {
	var page, junit strings.Builder
	dir := folder(t, killed)
	if err := errors.Join(Write(&page, dir), JUnit(&junit, Suite{Dir: dir})); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(page.String(), ">Unfinished<") {
		t.Error("the page does not say that the run is unfinished")
	}
	var counts struct {
		Errors int `xml:"errors,attr"`
	}
	if err := xml.Unmarshal([]byte(junit.String()), &counts); err != nil || counts.Errors != 1 {
		t.Errorf("%v\n%s", err, &junit)
	}
}

func TestAChattyLogKeepsItsAnswerToEachStep(t *testing.T) {
	r := &run{Run: &record.Run{}, Script: []step{{Begun: true}, {Begun: true, Step: record.Step{Start: 10}}}}
	at := func(seconds time.Duration) string { return r.Started.Add(seconds * time.Second).Format(time.RFC3339) }
	log := strings.Repeat(at(1)+" chatter\r\n", 1000) + at(11) + " \x1b[31mleader lost\x1b[0m\n" + at(12) + " " + strings.Repeat("é", 50_000)
	var j journal
	if err := r.addLog(&j, "n", strings.NewReader(log), 10); err != nil {
		t.Fatal(err)
	}
	if len(j.Lines) != 10 || j.Omitted != 992 || !slices.Contains(j.Lines, line{instant{11, 1}, "n", "leader lost"}) {
		t.Errorf("%d omitted of %v", j.Omitted, j.Lines)
	}
}

func TestALargeRunIsThinnedButCountedInFull(t *testing.T) {
	const nodes, deaths = 20_000, 3000
	r := &run{Run: &record.Run{Dir: t.TempDir(), Result: record.Result{Nodes: make([]record.Node, nodes)}}}
	for i := range deaths {
		r.events = append(r.events, record.Event{At: float64(i), Is: record.EventKill, Nodes: []int{i}})
	}
	s, err := r.scene()
	if err != nil {
		t.Fatal(err)
	}
	last := s.Moments[len(s.Moments)-1]
	if len(s.Nodes) > mostNodes || len(s.Moments) > mostMoments || last.Tally["k"] != deaths || last.Tally["o"] != nodes-deaths {
		t.Errorf("%d nodes, %d moments, and at last %v", len(s.Nodes), len(s.Moments), last.Tally)
	}
}

func TestTheViewOnlyShowsItsPageToThisMachine(t *testing.T) {
	view, err := Listen(0)
	if err != nil {
		t.Fatal(err)
	}
	defer view.Close()
	view.Follow(folder(t, killed))
	if !strings.HasPrefix(view.URL, "http://127.0.0.1:") {
		t.Fatal("it listens at", view.URL)
	}
	for _, c := range []struct {
		method, path, host string
		want               int
	}{
		{http.MethodGet, "", "", http.StatusOK},
		{http.MethodGet, "", "localhost:8000", http.StatusOK}, // through a tunnel
		{http.MethodGet, "", "rebound.example:8000", http.StatusForbidden},
		{http.MethodGet, "", "localhost.example", http.StatusForbidden},
		{http.MethodPost, "", "", http.StatusMethodNotAllowed},
		{http.MethodGet, record.ResultFile, "", http.StatusNotFound},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), c.method, view.URL+c.path, nil)
		request.Host = c.host
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if response.StatusCode != c.want || strings.Contains(string(body), ">Running<") != (c.want == http.StatusOK) {
			t.Errorf("%+v: %s", c, response.Status)
		}
	}
}

// FuzzFolder adds a line to one of a folder's streams, which must give a page or an error.
func FuzzFolder(f *testing.F) {
	streams := []string{record.OpsFile, record.EventsFile, record.RingsFile, record.LinksFile, "logs/x.log"}
	for i, line := range []string{
		`{"step":99,"do":"lookup","start":-1e300,"end":1e300,"outcome":"success","key":"ab","source":"ring-1","answer":"x","path":["x","y"]}`,
		`{"step":-4,"is":"fault","fault":{"sides":[[],[0]],"from":[1]}}`,
		`{"count":-1}`,
		`{"model_ms":1e308,"measured_ms":-1e308}`,
		"9999-01-01T00:00:00Z \xff",
	} {
		f.Add(uint8(i), line)
	}
	f.Fuzz(func(t *testing.T, stream uint8, line string) {
		dir := folder(t, map[string]func(string) string{streams[int(stream)%len(streams)]: add(line)})
		if err := Write(io.Discard, dir); err != nil && !errors.Is(err, record.ErrTruncated) {
			t.Error("an error of no known kind:", err)
		}
	})
}
