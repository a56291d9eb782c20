package tcp

import (
	"crypto/tls"
	"net"
	"syscall"
)

// quickAcker reads a client's requests. Canal's Java client writes each in two pieces with Nagle's algorithm on,
// so the second waits until TCP has acknowledged the first. Left alone, Linux delays that by 40 ms, for every batch.
type quickAcker struct {
	net.Conn
	socket syscall.RawConn // nil if there is none to reach
	// replyDue is set after a whole request whose reply will carry the acknowledgement.
	replyDue bool
}

func newQuickAcker(conn net.Conn) *quickAcker {
	q := &quickAcker{Conn: conn}
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	if socket, ok := conn.(syscall.Conn); ok {
		q.socket, _ = socket.SyscallConn() // without it, reading is only slower
	}
	return q
}

func (q *quickAcker) Read(into []byte) (int, error) {
	if q.socket != nil && !q.replyDue {
		_ = q.socket.Control(acknowledgeNow) // the read reports a closed socket
	}
	q.replyDue = false
	return q.Conn.Read(into)
}
