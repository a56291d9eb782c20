// Package cluster lets servers stand by for each other through ZooKeeper, in Canal's own nodes.
//
// A server leads a destination for a Term. Two things keep one that has lost its term from doing harm:
// it checks a lease before each send, and each of its writes checks a version that its successor has raised.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

const (
	destinationsPath = "/otter/canal/destinations"
	serversPath      = "/otter/canal/cluster"
	// loadsPath has a node for each of our servers, with the number of destinations that it leads.
	loadsPath = "/otter/canal/x-canal-server"
)

// Options say how to join a cluster.
type Options struct {
	Servers []string
	// Root is the chroot of the connect string, or empty.
	Root           string
	SessionTimeout time.Duration
	// Address is where clients find this server.
	Address string
	// Balance hands destinations to servers that lead fewer.
	Balance bool
	Log     *slog.Logger
}

// Node is this server's membership.
type Node struct {
	Options
	leave   context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	session *session
	// absence says why there is no session.
	absence error
	// changed is closed when those two change.
	changed chan struct{}
	// past holds the ids of our earlier sessions, whose nodes we may remove.
	past  map[int64]bool
	terms map[string]*Term
}

var errConnecting = errors.New("connecting to ZooKeeper")

// Join keeps a session open until Leave.
func Join(options Options) *Node {
	ctx, leave := context.WithCancel(context.Background())
	n := &Node{Options: options, leave: leave, absence: errConnecting, changed: make(chan struct{}), past: map[int64]bool{}, terms: map[string]*Term{}}
	n.running.Go(func() {
		for ok := true; ok; ok = pause(ctx, retryPause) {
			absence := fmt.Errorf("no session with ZooKeeper at %v, so nothing is served: %w", n.Servers, n.attend(ctx))
			if ctx.Err() == nil && fmt.Sprint(n.Fault()) != absence.Error() {
				n.Log.Warn(absence.Error())
			}
			n.setSession(nil, absence)
		}
	})
	return n
}

// retryPause does not grow, since nothing is served until an attempt works.
const retryPause = 250 * time.Millisecond

// pause reports whether ctx has outlasted it.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

// Leave ends the session, and with it every node of ours.
func (n *Node) Leave() {
	n.leave()
	n.running.Wait()
}

// attend lasts as long as one session.
func (n *Node) attend(ctx context.Context) error {
	s, err := openSession(ctx, n.Options)
	if err != nil {
		return err
	}
	defer func() {
		s.close()
		n.mu.Lock()
		defer n.mu.Unlock()
		n.past[s.id] = true
	}()
	if err := s.ensure(destinationsPath); err != nil {
		return err
	}
	n.Log.Info("joined the cluster", "address", n.Address, "sessionTimeout", s.timeout())
	n.setSession(s, nil)
	b := balancer{Node: n, session: s, handed: map[string]time.Time{}}
	// Our node is checked on each round, since Canal removes one of the same name when it stops.
	for rounds := time.Tick(min(s.timeout()/3, time.Second)); ; {
		if n.announce(s, serversPath+"/"+n.Address) == nil {
			b.round()
		}
		select {
		case <-s.ctx.Done():
			return context.Cause(s.ctx)
		case <-rounds:
		}
	}
}

func (n *Node) setSession(s *session, absence error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	close(n.changed)
	n.session, n.absence, n.changed = s, absence, make(chan struct{})
}

// Fault says why there is no session, if there is none.
func (n *Node) Fault() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.absence
}

// awaitSession tells waiting why it has to wait.
func (n *Node) awaitSession(ctx context.Context, waiting func(error)) (*session, error) {
	for {
		n.mu.Lock()
		s, absence, changed := n.session, n.absence, n.changed
		n.mu.Unlock()
		if s != nil && s.ctx.Err() == nil {
			return s, nil
		}
		if absence != nil && !errors.Is(absence, errConnecting) {
			waiting(absence)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (n *Node) wasOurs(session int64) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.past[session]
}

// announce makes a node that says this server is there, in place of any that an earlier session left.
func (n *Node) announce(s *session, path string) error {
	found, stat, err := s.conn.Exists(s.root + path)
	switch {
	case err != nil, found && stat.EphemeralOwner == s.id:
		return err
	case found:
		if err := s.remove(path); err != nil {
			return err
		}
	}
	return s.createEphemeral(path, nil)
}
