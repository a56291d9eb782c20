package mq

import "net"

// LeasedConn is a connection that checks a lease before each write.
type LeasedConn struct {
	net.Conn
	Lease func() error
}

func (c LeasedConn) Write(data []byte) (int, error) {
	if err := c.Lease(); err != nil {
		return 0, err
	}
	return c.Conn.Write(data)
}
