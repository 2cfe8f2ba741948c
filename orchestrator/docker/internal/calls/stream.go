package calls

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"
)

// Stream is one conversation in a session.
type Stream struct {
	net.Conn
	raw     *yamux.Stream
	reader  *bufio.Reader
	writing sync.Mutex
	closed  atomic.Bool
}

func newStream(raw *yamux.Stream) *Stream {
	return &Stream{Conn: raw, raw: raw, reader: bufio.NewReader(raw)}
}

func (s *Stream) Read(b []byte) (int, error) {
	n, err := s.reader.Read(b)
	if s.closed.Load() {
		return 0, net.ErrClosed
	}
	return n, err
}

// Write keeps the bytes of one call together.
func (s *Stream) Write(b []byte) (int, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.raw.Write(b)
}

// CloseWrite gives the other end an end of file.
func (s *Stream) CloseWrite() error { return s.raw.Close() }

// Close also ends this end's reads and writes.
func (s *Stream) Close() error {
	s.closed.Store(true)
	_ = s.raw.SetDeadline(time.Unix(1, 0)) // it cannot fail
	return s.raw.Close()
}

// Context returns a context that ends when either end closes the stream. Nothing more can be read from it.
func (s *Stream) Context() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, s)
	}()
	return ctx
}

// whileSilent returns a context that ends if the other end speaks or closes. After stop the stream can be read.
func (s *Stream) whileSilent() (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		_, _ = s.reader.Peek(1)
	}()
	return ctx, func() {
		_ = s.raw.SetReadDeadline(time.Unix(1, 0))
		<-ctx.Done()
		_ = s.raw.SetReadDeadline(time.Time{})
	}
}

// Send writes a value as a line of JSON.
func Send[T any](s *Stream, value T) error { return json.NewEncoder(s).Encode(value) }

// Receive reads a line of JSON.
func Receive[T any](s *Stream, value *T) error {
	line, err := s.reader.ReadBytes('\n')
	if err != nil {
		return err
	}
	return json.Unmarshal(line, value)
}

// Duplex is a connection whose two directions end separately.
type Duplex interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// Splice copies both ways until both have ended or one has failed, and closes a and b.
func Splice(a, b Duplex) {
	carry := func(to, from Duplex) {
		if _, err := io.Copy(to, from); err != nil || to.CloseWrite() != nil {
			a.Close()
			b.Close()
		}
	}
	var both sync.WaitGroup
	both.Go(func() { carry(a, b) })
	carry(b, a)
	both.Wait()
	a.Close()
	b.Close()
}

// MaxFrame is the size of the largest frame.
const MaxFrame = 1<<16 - 1

// Frames keeps the bounds of what is written to a stream: each Write is one Read at the other end.
type Frames struct{ *Stream }

func (f Frames) Write(b []byte) (int, error) {
	if len(b) > MaxFrame {
		return 0, io.ErrShortWrite
	}
	if _, err := f.Stream.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(b))), b...)); err != nil {
		return 0, err
	}
	return len(b), nil
}

// Read returns one frame, cut to fit b. A deadline that passes loses no part of a frame.
func (f Frames) Read(b []byte) (int, error) {
	f.reader = bufio.NewReaderSize(f.reader, 2+MaxFrame) // the same reader from the second time on
	header, err := f.reader.Peek(2)
	if err != nil {
		return 0, err
	}
	frame, err := f.reader.Peek(2 + int(binary.BigEndian.Uint16(header)))
	if err != nil {
		return 0, err
	}
	n := copy(b, frame[2:])
	_, err = f.reader.Discard(len(frame))
	return n, err
}
