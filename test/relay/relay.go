// Package relay stands between a program and a server on loopback, so that a test can break the link between them.
package relay

import (
	"context"
	"net"
	"sync"
	"testing"
)

// Relay forwards each connection to its target.
type Relay struct {
	Addr string

	running sync.WaitGroup

	mu     sync.Mutex
	target string
	// links ends at the next cut.
	links context.Context
	cut   context.CancelFunc
	// flowing is closed unless the relay is stalled.
	flowing chan struct{}
	// allowance is how many more bytes the target may send before a cut. Zero is no limit.
	allowance int
}

// ForTest starts a relay that is closed when the test ends.
func ForTest(tb testing.TB, target string) *Relay {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	r := &Relay{Addr: listener.Addr().String(), target: target, flowing: make(chan struct{})}
	r.links, r.cut = context.WithCancel(context.Background())
	close(r.flowing)
	var accepting sync.WaitGroup
	accepting.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			r.running.Go(func() { r.serve(conn) })
		}
	})
	tb.Cleanup(func() {
		listener.Close()
		accepting.Wait()
		r.Cut()
		r.running.Wait()
	})
	return r
}

// Cut closes every connection. New ones are served.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cutLinks()
}

func (r *Relay) cutLinks() {
	r.cut()
	r.allowance = 0
	r.links, r.cut = context.WithCancel(context.Background())
}

// CutAfter cuts once the target has sent so many more bytes. The channel is closed at the next cut.
func (r *Relay) CutAfter(bytes int) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.allowance = bytes
	return r.links.Done()
}

// Repoint cuts, and gives new connections to another target.
func (r *Relay) Repoint(target string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.target = target
	r.cutLinks()
}

// Stall forwards nothing, not even a close, until resume is called. New connections are accepted and hear nothing.
func (r *Relay) Stall() (resume func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	flowing := make(chan struct{})
	r.flowing = flowing
	return func() { close(flowing) }
}

func (r *Relay) serve(near net.Conn) {
	defer near.Close()
	r.mu.Lock()
	target := r.target
	link, end := context.WithCancel(r.links)
	r.mu.Unlock()
	defer end()
	far, err := new(net.Dialer).DialContext(link, "tcp", target)
	if err != nil {
		return
	}
	context.AfterFunc(link, func() {
		near.Close()
		far.Close()
	})
	r.running.Go(func() {
		defer end()
		r.forward(link, far, near, false)
	})
	r.forward(link, near, far, true)
}

func (r *Relay) forward(link context.Context, to, from net.Conn, fromTarget bool) {
	for buffer := make([]byte, 32<<10); ; {
		n, readErr := from.Read(buffer)
		r.mu.Lock()
		flowing, last := r.flowing, false
		if fromTarget && r.allowance > 0 {
			n = min(n, r.allowance)
			r.allowance -= n
			last = r.allowance == 0
		}
		r.mu.Unlock()
		select {
		case <-flowing:
		case <-link.Done():
			return
		}
		_, writeErr := to.Write(buffer[:n])
		if last {
			r.Cut()
		}
		if last || readErr != nil || writeErr != nil {
			return
		}
	}
}
