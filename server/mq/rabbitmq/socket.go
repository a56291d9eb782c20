package rabbitmq

import (
	"bufio"
	"cmp"
	"net"
	"sync"
)

// socket is the connection under the client, which makes a system call for each message and waits for ever in one that is stuck.
type socket struct {
	net.Conn

	mu        sync.Mutex
	out       *bufio.Writer
	gathering bool
}

func newSocket(conn net.Conn) *socket {
	return &socket{Conn: conn, out: bufio.NewWriterSize(conn, 128<<10)}
}

// gather joins what is written during write, which must not wait for an answer.
func (s *socket) gather(write func() error) error {
	s.mu.Lock()
	s.gathering = true
	s.mu.Unlock()
	err := write()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gathering = false
	return cmp.Or(err, s.out.Flush())
}

func (s *socket) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := s.out.Write(data)
	if err == nil && !s.gathering {
		err = s.out.Flush()
	}
	return n, err
}

// Read hangs up at an error, such as missed heartbeats. The client would first wait for the message that it is writing.
func (s *socket) Read(data []byte) (int, error) {
	n, err := s.Conn.Read(data)
	if err != nil {
		s.Close()
	}
	return n, err
}
