// Package shared lets several readers use one binlog connection.
//
// Each gets exactly the events that a connection of its own would give it. A connection keeps a window of its latest events.
// A reader that holds the window back for too long is left behind, and asks again; it then gets a new connection,
// and moves to a busier one once that has its place in the window.
package shared

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
)

// ErrLeftBehind ends a Reader whose next event has left the window.
var ErrLeftBehind = errors.New("the subscription was too slow for the others")

// Dump is a binlog connection, as source.Dump is.
type Dump interface {
	Next() (*raw.Event, error)
	Ready() bool
	Passed() change.Position
	Close()
}

// Origin is what two readers must have in common to share a connection.
type Origin struct {
	// Server identifies the server, whose positions are its own.
	Server string
	// Address tells apart servers that have one id, as MariaDB's may.
	Address string
	// User and NeedsTLS keep a reader off a connection that its own settings would not give it.
	User     string
	NeedsTLS bool
	ByGTID   bool
}

// Request asks for the events after a place.
type Request struct {
	Origin
	From      change.Boundary
	ReplicaID uint32
	Meter     *source.Meter
	// Connect is called if no connection can be shared. The dump must fail once ctx ends.
	Connect func(ctx context.Context, replicaID uint32) (Dump, error)
}

// Dumps is the connections of a group of readers. Its zero value is ready to use.
type Dumps struct {
	// mu guards the fields of the windows and readers too.
	mu sync.Mutex
	// windows are those that can be joined, oldest first.
	windows []*window
}

// Follow returns a reader whose Next fails once ctx ends.
func (d *Dumps) Follow(ctx context.Context, request Request) (*Reader, error) {
	r := &Reader{dumps: d, ctx: ctx, meter: request.Meter}
	d.mu.Lock()
	if !slices.ContainsFunc(d.windows, func(w *window) bool { return w.origin == request.Origin && r.join(w, request.From) }) {
		if slices.ContainsFunc(d.windows, func(w *window) bool { return w.replicaID == request.ReplicaID }) {
			request.ReplicaID = 0 // two connections with one id would evict each other
		}
		w := d.open(ctx, request)
		d.windows = append(d.windows, w)
		r.join(w, request.From)
	}
	w := r.window
	d.mu.Unlock()
	var err error
	select {
	case <-w.connected:
		err = w.connectErr
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (d *Dumps) retire(w *window) {
	d.windows = slices.DeleteFunc(d.windows, func(other *window) bool { return other == w })
}
