package cluster

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"
)

// connectTime is how long each member has to greet a new session.
const connectTime = 5 * time.Second

var (
	errExpired     = errors.New("the session has expired")
	errLeaseLapsed = errors.New("it has not answered within the lease")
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
	s.lease.Store(new(time.Now().Add(connectTime * time.Duration(len(options.Servers)))))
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

// renew counts from before it asks, and asks something that a member passes on to its leader.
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
	return &link{Conn: conn, granted: &s.granted}, nil
}
