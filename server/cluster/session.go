package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"
)

const connectTime = 5 * time.Second

var (
	errExpired     = errors.New("the session has expired")
	errLeaseLapsed = errors.New("it has not answered within the lease")

	open = zk.WorldACL(zk.PermAll) // as Canal's nodes are, whose clients write here too
)

// session is one ZooKeeper session. Unlike the library's connection, it never goes on as a new one.
type session struct {
	conn *zk.Conn
	id   int64
	root string
	// ctx ends when the session can no longer be counted on.
	ctx      context.Context
	end      context.CancelCauseFunc
	watching sync.WaitGroup

	// granted is the timeout that the ensemble agreed to, which may be shorter than the one asked for.
	granted atomic.Int64
	// lease is a time before which the session cannot have expired.
	lease atomic.Pointer[time.Time]
	// hangUp closes the latest socket, which the library leaves open if the greeting is late or ends the session.
	hangUp atomic.Pointer[func() error]
}

func openSession(ctx context.Context, options Options) (_ *session, err error) {
	s := &session{root: options.Root}
	s.ctx, s.end = context.WithCancelCause(ctx)
	s.lease.Store(new(time.Now().Add(connectTime)))
	quiet := log.New(slog.NewLogLogger(options.Log.Handler(), slog.LevelDebug).Writer(), "ZooKeeper: ", 0)
	s.conn, _, err = zk.Connect(options.Servers, options.SessionTimeout, zk.WithLogger(quiet), zk.WithDialer(s.dial), zk.WithHostProvider(new(hosts)),
		zk.WithEventCallback(func(event zk.Event) {
			if event.State == zk.StateExpired {
				s.end(errExpired)
			}
		}))
	if err != nil {
		s.end(err)
		return nil, err
	}
	s.watching.Go(s.watchLease)
	if _, err = s.conn.Sync("/"); err == nil { // so that the time to connect is not taken off the first lease
		err = s.renew()
	}
	if err != nil {
		s.close()
		return nil, fmt.Errorf("%w; check canal.zkServers", err)
	}
	s.id = s.conn.SessionID()
	s.watching.Go(s.keepRenewing)
	return s, nil
}

func (s *session) close() {
	s.end(context.Canceled)
	s.watching.Wait()
}

func (s *session) timeout() time.Duration { return time.Duration(s.granted.Load()) }

// renew counts from before it asks, and asks something that only the ensemble's leader can answer.
func (s *session) renew() error {
	asked := time.Now()
	_, err := s.conn.Sync("/")
	if err == nil && s.check() == nil {
		s.lease.Store(new(asked.Add(s.timeout() * 2 / 3)))
	}
	return err
}

func (s *session) keepRenewing() {
	for renewals := time.Tick(s.timeout() / 10); ; {
		select {
		case <-s.ctx.Done():
			return
		case <-renewals:
			_ = s.renew() // a failure shows as a lease that lapses
		}
	}
}

func (s *session) watchLease() {
	for s.check() == nil {
		pause(s.ctx, min(time.Until(*s.lease.Load()), time.Second))
	}
	s.conn.Close()
	if hangUp := s.hangUp.Load(); hangUp != nil {
		_ = (*hangUp)() // usually it is closed already
	}
}

// check reads the clock itself, since a process that was frozen wakes its goroutines in any order.
func (s *session) check() error {
	if time.Now().After(*s.lease.Load()) {
		s.end(errLeaseLapsed)
	}
	return context.Cause(s.ctx)
}

func (s *session) dial(network, address string, timeout time.Duration) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: timeout}).DialContext(s.ctx, network, address)
	if err != nil {
		return nil, err
	}
	s.hangUp.Store(new(conn.Close))
	return &greeted{Conn: conn, granted: &s.granted}, nil
}

// greeted picks the granted timeout out of the ensemble's greeting, as the library keeps it to itself.
type greeted struct {
	net.Conn
	granted  *atomic.Int64
	greeting []byte
}

func (g *greeted) Read(into []byte) (int, error) {
	const timeoutAt, timeoutEnd = 8, 12 // after the length and the protocol's version
	n, err := g.Conn.Read(into)
	if len(g.greeting) < timeoutEnd {
		if g.greeting = append(g.greeting, into[:n]...); len(g.greeting) >= timeoutEnd {
			if granted := binary.BigEndian.Uint32(g.greeting[timeoutAt:]); granted > 0 {
				g.granted.Store(int64(granted) * int64(time.Millisecond))
			}
		}
	}
	return n, err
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

// ensure makes an empty node and its parents, where they are missing.
func (s *session) ensure(node string) error { return s.ensureAbsolute(s.root + node) }

func (s *session) ensureAbsolute(node string) error {
	if found, _, err := s.conn.Exists(node); found || err != nil {
		return err
	}
	if err := s.ensureAbsolute(path.Dir(node)); err != nil {
		return err
	}
	if _, err := s.conn.Create(node, nil, zk.FlagPersistent, open); !errors.Is(err, zk.ErrNodeExists) {
		return err
	}
	return nil
}

func (s *session) createEphemeral(node string, data []byte) error {
	if err := s.ensure(path.Dir(node)); err != nil {
		return err
	}
	_, err := s.conn.Create(s.root+node, data, zk.FlagEphemeral, open)
	return err
}

const anyVersion = -1

func (s *session) remove(node string) error {
	return ignoreAbsence(s.conn.Delete(s.root+node, anyVersion))
}

func (s *session) read(node string) ([]byte, error) {
	data, _, err := s.conn.Get(s.root + node)
	return data, ignoreAbsence(err)
}

func (s *session) children(node string) ([]string, error) {
	names, _, err := s.conn.Children(s.root + node)
	return names, ignoreAbsence(err)
}

// isPassing reports whether a request failed only for want of a connection. It may have taken effect.
func isPassing(err error) bool {
	_, isNetwork := errors.AsType[net.Error](err)
	return isNetwork || slices.ContainsFunc([]error{zk.ErrConnectionClosed, zk.ErrNoServer, zk.ErrClosing, zk.ErrSessionExpired, zk.ErrSessionMoved},
		func(passing error) bool { return errors.Is(err, passing) })
}

func ignoreAbsence(err error) error {
	if errors.Is(err, zk.ErrNoNode) {
		return nil
	}
	return err
}
