package report

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"
)

const (
	// refresh is the least time for which a page is served again as it is.
	refresh = 200 * time.Millisecond
	// rest keeps the view from starving the lab: after making a page it rests so many times as long.
	rest = 9
	// farewell is how long a view waits for an open page to fetch the verdict.
	farewell = 2 * time.Second
)

// View serves a run's page on the loopback interface while the run goes on. It only reads.
type View struct {
	URL    string
	server *http.Server

	mu       sync.Mutex
	dir      string
	page     []byte
	stale    time.Time // when to make the page again
	asked    time.Time // when an open page last asked for more
	finished bool      // the page holds the verdict
	told     chan struct{}
}

// Listen opens a view on a port, or on any free one for 0. It answers once Follow is called.
func Listen(port int) (*View, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("opening the live view: %w", err)
	}
	v := &View{URL: "http://" + listener.Addr().String() + "/", told: make(chan struct{}, 1)}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", v.serve)
	v.server = &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = v.server.Serve(listener) }() // it ends with Close
	return v, nil
}

// Follow names the run folder to show.
func (v *View) Follow(dir string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.dir, v.stale, v.finished = dir, time.Time{}, false
}

// Close ends the view. If a page is open, it first has a moment to fetch the verdict.
func (v *View) Close() error {
	v.mu.Lock()
	watched := time.Since(v.asked) < farewell
	v.stale = time.Time{}
	v.mu.Unlock()
	if watched {
		select {
		case <-v.told:
		case <-time.After(farewell):
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), farewell/4)
	defer cancel()
	_ = v.server.Shutdown(ctx) // browsers hold spare connections, which Close ends
	return v.server.Close()
}

func (v *View) serve(w http.ResponseWriter, r *http.Request) {
	// A site can point a name of its own at this machine, and its script could then read the lab's logs.
	if host := (&url.URL{Host: r.Host}).Hostname(); host != "127.0.0.1" && host != "localhost" {
		http.Error(w, "the live view answers only at "+v.URL, http.StatusForbidden)
		return
	}
	page, err := v.current(r.URL.Query().Has("again"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Security-Policy", "frame-ancestors 'none'")
	_, _ = w.Write(page) // the reader may have left
}

func (v *View) current(again bool) ([]byte, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if began := time.Now(); began.After(v.stale) {
		r, err := readRun(v.dir, true)
		if err != nil {
			return nil, err
		}
		var page bytes.Buffer
		if err := r.write(&page); err != nil {
			return nil, err
		}
		v.page, v.finished, v.stale = page.Bytes(), r.Finished, time.Now().Add(max(refresh, rest*time.Since(began)))
	}
	if again {
		v.asked = time.Now()
	}
	if again && v.finished && len(v.told) == 0 {
		v.told <- struct{}{}
	}
	return v.page, nil
}
