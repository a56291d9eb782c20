package tcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"google.golang.org/protobuf/proto"

	canalpb "github.com/canal-server/canal-server/proto"
	"github.com/canal-server/canal-server/protocol"
	"github.com/canal-server/canal-server/store"
)

const defaultIdleTime = time.Hour

// session is one client connection.
type session struct {
	Options
	conn  net.Conn
	inbox inbox
	// ctx ends when the client hangs up, or the server or a destination that the client has fetched from stops.
	ctx context.Context
	end context.CancelCauseFunc

	idleTime time.Duration
	feeds    map[*store.Subscription]*feed
	// fetched is set once the client has been given a batch with entries.
	fetched bool
	// current is filled in as a request is handled.
	current Request
}

func serveSession(ctx context.Context, conn net.Conn, options Options) {
	s := &session{Options: options, conn: conn, inbox: newInbox(conn), idleTime: defaultIdleTime, feeds: map[*store.Subscription]*feed{}}
	s.ctx, s.end = context.WithCancelCause(ctx)
	// That ends a read, or a write to a client that has stopped reading.
	keepOpen := context.AfterFunc(s.ctx, func() { conn.Close() })
	defer conn.Close()

	err := s.serve()
	keepOpen() // until its batches are free for the client's next connection
	if s.end(err); hungUp(context.Cause(s.ctx)) {
		s.takeLastAcks()
	}
	for _, f := range s.feeds {
		f.close()
	}
	if cause := context.Cause(s.ctx); ctx.Err() == nil && !hungUp(cause) {
		s.Log.Warn("closed a client's connection: "+cause.Error(), "peer", conn.RemoteAddr())
	}
}

// takeLastAcks spares a client that acks behind a get, and then closes, a repeat of that batch.
func (s *session) takeLastAcks() {
	for s.fetched {
		packet, err := protocol.ReadPacket(s.inbox.frames, maxRequestSize)
		if err != nil || packet.GetType() != canalpb.PacketType_GET && s.count(packet) != nil {
			return
		}
	}
}

func hungUp(cause error) bool {
	return errors.Is(cause, io.EOF) || errors.Is(cause, syscall.ECONNRESET) || errors.Is(cause, syscall.EPIPE)
}

func (s *session) serve() error {
	err := s.admit()
	for err == nil && s.ctx.Err() == nil {
		var packet *canalpb.Packet
		if packet, err = s.inbox.next(maxRequestSize, s.idleTime); errors.Is(err, os.ErrDeadlineExceeded) {
			return fmt.Errorf("it was silent for %s", s.idleTime)
		} else if err == nil {
			err = s.count(packet)
		}
	}
	return err
}

// admit greets the client and takes its login.
func (s *session) admit() error {
	// A deadline would not do, because over TLS the greeting itself waits for the client.
	late := time.AfterFunc(loginTime, func() { s.end(fmt.Errorf("it did not log in within %s", loginTime)) })
	defer late.Stop()
	seed := protocol.NewSeed()
	if err := s.send(protocol.Handshake(seed)); err != nil {
		return err
	}
	packet, err := s.inbox.next(maxLoginSize, s.idleTime)
	if late.Stop(); err != nil {
		return err
	}
	return s.login(packet, seed)
}

func (s *session) count(packet *canalpb.Packet) error {
	began := time.Now()
	s.current = Request{Type: packet.GetType().String()}
	err := s.handle(packet)
	if s.current.Took = time.Since(began); s.current.Destination != "" || s.current.ErrorCode != 0 {
		s.Count(s.current)
	}
	return err
}

// login takes the first frame for a login whatever its type says, as Canal does.
func (s *session) login(packet *canalpb.Packet, seed []byte) error {
	var auth canalpb.ClientAuth
	if err := proto.Unmarshal(packet.Body, &auth); err != nil {
		return err
	}
	if !s.Account.Accepts(auth.GetUsername(), auth.Password, seed) {
		// The name stays out of the log, since people type passwords there.
		return errors.Join(errors.New("its login does not match canal.user and canal.passwd; Java clients before 1.1.4 cannot log in"),
			s.refuse(errors.New("auth failed for user:"+auth.GetUsername())))
	}
	s.idleTime = min(idleTime(auth.GetNetReadTimeout()), idleTime(auth.GetNetWriteTimeout()))
	if auth.GetDestination() != "" && auth.GetClientId() != "" {
		return s.answer(s.subscribe(&auth))
	}
	return s.answer(nil)
}

func idleTime(milliseconds int32) time.Duration {
	if milliseconds <= 0 {
		return defaultIdleTime
	}
	return time.Duration(milliseconds) * time.Millisecond
}

func (s *session) send(parts ...[]byte) error {
	if err := s.conn.SetWriteDeadline(time.Now().Add(s.idleTime)); err != nil {
		return err
	}
	written, err := (*net.Buffers)(&parts).WriteTo(s.conn)
	s.current.ReplySize += int(written)
	return err
}
