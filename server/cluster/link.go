package cluster

import (
	"cmp"
	"encoding/binary"
	"errors"
	"net"
	"sync/atomic"
	"time"
)

// link is a socket to one member of the ensemble. It makes up for what the library leaves undone there.
type link struct {
	net.Conn
	// granted gets the timeout in the member's greeting, which the library keeps to itself.
	granted  *atomic.Int64
	greeting []byte
}

var errNotZooKeeper = errors.New("what answers there is not ZooKeeper's client port")

func (l *link) Read(into []byte) (int, error) {
	if err := l.SetReadDeadline(time.Now().Add(l.patience())); err != nil {
		return 0, err
	}
	n, err := l.Conn.Read(into)
	if err = cmp.Or(l.noteGreeting(into[:n]), err); err != nil {
		l.Close() // which ends a write that is stuck too
		return 0, err
	}
	return n, nil
}

// patience leaves time to reach another member within the lease.
// The library would outwait the lease, and for a greeting several sessions.
func (l *link) patience() time.Duration {
	return cmp.Or(time.Duration(l.granted.Load())*2/5, connectTime)
}

func (l *link) noteGreeting(received []byte) error {
	const (
		lengthEnd, longest    = 4, 256
		timeoutAt, timeoutEnd = 8, 12 // after the length and the protocol's version
	)
	if len(l.greeting) >= timeoutEnd {
		return nil
	}
	l.greeting = append(l.greeting, received...)
	// The library allocates whatever the length says, which for "HTTP" is over a gigabyte.
	if len(l.greeting) >= lengthEnd && binary.BigEndian.Uint32(l.greeting) > longest {
		return errNotZooKeeper
	}
	if len(l.greeting) >= timeoutEnd {
		if granted := binary.BigEndian.Uint32(l.greeting[timeoutAt:]); granted > 0 {
			l.granted.Store(int64(granted) * int64(time.Millisecond))
		}
	}
	return nil
}

// hosts leaves names for the dialer to resolve. The library resolves them once, and fails if any one is gone.
type hosts struct {
	names []string
	next  int
	// tried counts the attempts since one worked.
	tried int
}

func (h *hosts) Init(names []string) error {
	h.names = names
	return nil
}

func (h *hosts) Len() int { return len(h.names) }

func (h *hosts) Next() (name string, allFailed bool) {
	allFailed = h.tried > 0 && h.tried%len(h.names) == 0
	h.next, h.tried = h.next+1, h.tried+1
	return h.names[h.next%len(h.names)], allFailed
}

func (h *hosts) Connected() { h.tried = 0 }
