package tcp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"google.golang.org/protobuf/proto"

	canalpb "github.com/canal-server/canal-server/proto"
	"github.com/canal-server/canal-server/protocol"
	"github.com/canal-server/canal-server/store"
)

const (
	defaultIdleTime = time.Hour
	// queuedRequests may wait behind a get without hiding that their client has gone.
	queuedRequests = 8
)

// session is one client connection.
type session struct {
	Options
	conn net.Conn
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
	s := &session{Options: options, conn: conn, idleTime: defaultIdleTime, feeds: map[*store.Subscription]*feed{}}
	s.ctx, s.end = context.WithCancelCause(ctx)
	var reading sync.WaitGroup
	requests := make(chan *canalpb.Packet, queuedRequests)
	reading.Go(func() { s.end(s.receive(requests)) })
	// A write to a client that has stopped reading must not outlast the server.
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	s.end(s.serve(requests))
	if hungUp(context.Cause(s.ctx)) {
		s.takeLastAcks(requests)
	}
	for _, f := range s.feeds {
		f.close()
	}
	conn.Close()
	reading.Wait()
	if cause := context.Cause(s.ctx); ctx.Err() == nil && !hungUp(cause) {
		s.Log.Warn("closed a client's connection: "+cause.Error(), "peer", conn.RemoteAddr())
	}
}

// takeLastAcks spares a client that acks and then closes a repeat of its last batch.
func (s *session) takeLastAcks(requests <-chan *canalpb.Packet) {
	for s.fetched && len(requests) > 0 {
		if packet := <-requests; packet.GetType() != canalpb.PacketType_GET && s.count(packet) != nil {
			return
		}
	}
}

func hungUp(cause error) bool {
	return errors.Is(cause, io.EOF) || errors.Is(cause, syscall.ECONNRESET) || errors.Is(cause, syscall.EPIPE)
}

// receive runs beside serve, so that a get stops waiting when its client has gone.
func (s *session) receive(requests chan<- *canalpb.Packet) error {
	conn := newQuickAcker(s.conn)
	frames := bufio.NewReader(conn)
	for limit := maxLoginSize; ; limit = maxRequestSize {
		packet, err := protocol.ReadPacket(frames, limit)
		if err != nil {
			return err
		}
		conn.replyDue = packet.GetType() == canalpb.PacketType_GET && frames.Buffered() == 0
		select {
		case requests <- packet:
		case <-s.ctx.Done():
			return nil
		}
	}
}

func (s *session) serve(requests <-chan *canalpb.Packet) error {
	if err := s.admit(requests); err != nil || s.ctx.Err() != nil {
		return err
	}
	for idle := time.NewTimer(s.idleTime); ; idle.Reset(s.idleTime) {
		select {
		case <-s.ctx.Done():
			return nil
		case <-idle.C:
			return fmt.Errorf("it was silent for %s", s.idleTime)
		case packet := <-requests:
			if err := s.count(packet); err != nil {
				return err
			}
		}
	}
}

// admit greets the client and takes its login.
func (s *session) admit(requests <-chan *canalpb.Packet) error {
	// It closes the connection, because over TLS the greeting itself waits for the client.
	late := time.AfterFunc(loginTime, func() {
		s.end(fmt.Errorf("it did not log in within %s", loginTime))
		s.conn.Close()
	})
	defer late.Stop()
	seed := protocol.NewSeed()
	if err := s.send(protocol.Handshake(seed)); err != nil {
		return err
	}
	select {
	case <-s.ctx.Done():
		return nil
	case packet := <-requests:
		late.Stop()
		return s.login(packet, seed)
	}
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
