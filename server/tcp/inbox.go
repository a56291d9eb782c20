package tcp

import (
	"bufio"
	"errors"
	"net"
	"os"
	"time"

	canalpb "github.com/canal-server/canal-server/proto"
	"github.com/canal-server/canal-server/protocol"
)

// inbox reads a client's requests on the goroutine that answers them.
// Passing each to another would cost more than a small batch does.
type inbox struct {
	conn   *quickAcker
	frames *bufio.Reader
}

func newInbox(conn net.Conn) inbox {
	acker := newQuickAcker(conn)
	return inbox{acker, bufio.NewReader(acker)}
}

// next returns os.ErrDeadlineExceeded if no whole request comes within patience.
func (in inbox) next(limit int, patience time.Duration) (*canalpb.Packet, error) {
	if err := in.conn.SetReadDeadline(time.Now().Add(patience)); err != nil {
		return nil, err
	}
	packet, err := protocol.ReadPacket(in.frames, limit)
	in.conn.replyDue = packet.GetType() == canalpb.PacketType_GET && in.frames.Buffered() == 0
	return packet, err
}

// watch tells gone if the client hangs up before stop is called. Requests that arrive meanwhile stay for next.
func (in inbox) watch(gone func(error)) (stop func()) {
	const delay = 20 * time.Millisecond // most waits are shorter, and so need no goroutine

	_ = in.conn.SetReadDeadline(time.Time{}) // the read reports a closed socket
	done := make(chan struct{})
	timer := time.AfterFunc(delay, func() {
		defer close(done)
		if _, err := in.frames.Peek(in.frames.Size()); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			gone(err)
		}
	})
	return func() {
		if !timer.Stop() {
			_ = in.conn.SetReadDeadline(time.Now())
			<-done
		}
	}
}
