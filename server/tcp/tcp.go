// Package tcp serves Canal's client protocol.
//
// A client pairs replies with requests by order alone, and reads nothing after an ack or a rollback.
// So a frame is sent only when the client is waiting for one, or just before the connection is closed.
package tcp

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/protocol"
)

// Limits of the client port.
const (
	maxConnections = 1024
	loginTime      = 10 * time.Second
	maxLoginSize   = 16 << 10
	maxRequestSize = 1 << 20
)

// Destination is a running instance and how its batches are cut.
type Destination struct {
	*instance.Instance
	Batching Batching
	// Lease fails once another server may be serving the destination.
	Lease func() error
	Log   *slog.Logger
}

// Request is what became of one request.
type Request struct {
	// Destination is empty for one that does not exist, so that a client cannot invent metrics.
	Destination, Type string
	// Empty marks a get that found nothing.
	Empty     bool
	ErrorCode int
	ReplySize int
	Took      time.Duration
}

// Options are what a server needs.
type Options struct {
	Account protocol.Account
	// Find returns a destination that is running here, or says why there is none.
	Find  func(name string) (Destination, error)
	Count func(Request)
	Log   *slog.Logger
}

// Serve accepts clients until ctx ends, and returns when all their sessions have ended.
func Serve(ctx context.Context, listener net.Listener, options Options) {
	var sessions sync.WaitGroup
	defer sessions.Wait()
	context.AfterFunc(ctx, func() { listener.Close() })
	slots := make(chan struct{}, maxConnections)
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // out of descriptors, which passes
			options.Log.Error("accept a client: " + err.Error())
			time.Sleep(time.Second)
			continue
		}
		select {
		case slots <- struct{}{}:
			sessions.Go(func() {
				defer func() { <-slots }()
				serveSession(ctx, conn, options)
			})
		default:
			options.Log.Warn("refused a client, as there are too many connections; close idle ones", "peer", conn.RemoteAddr(), "limit", maxConnections)
			conn.Close()
		}
	}
}
