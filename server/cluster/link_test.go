package cluster

import (
	"errors"
	"io"
	"net"
	"sync/atomic"
	"testing"
)

func TestAnotherServiceIsNotTakenForZooKeeper(t *testing.T) {
	for _, answer := range []string{"HTTP/1.1 400 Bad Request", "\x4a\x00\x00\x00\x0a8.0.40"} {
		near, far := net.Pipe()
		go func() { _, _ = far.Write([]byte(answer)) }() // it ends when the link closes
		l := &link{Conn: near, granted: new(atomic.Int64)}
		if _, err := io.ReadFull(l, make([]byte, 4)); !errors.Is(err, errNotZooKeeper) {
			t.Errorf("%q: got %v", answer, err)
		}
	}
}
