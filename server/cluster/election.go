package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/canal-server/canal-server/internal/change"
)

// ErrStandby means that another server leads the destination.
var ErrStandby = errors.New("it is active on another server")

const (
	// afterRelease outlasts the 5 s that Canal's servers wait before they take a destination.
	afterRelease = 7 * time.Second
	// courtesy is the head start of a server that leads fewer destinations.
	courtesy = 300 * time.Millisecond
)

// running is the payload of the node that names a destination's leader.
type running struct {
	Active  bool   `json:"active"`
	Address string `json:"address"`
}

// Candidacy is this server's offer to lead one destination.
type Candidacy struct {
	node *Node
	name string
	path string
	// family differs from name for a named subscription, which stays with the leader of its destination to share its connection.
	family string
	// session is the one in which the offer was last announced.
	session *session
	// notBefore leaves a destination that was given up for others to take.
	notBefore time.Time
	// followed is set once a leader has been seen whose disk may have a later copy of the cursors than ours.
	followed bool
	// unrecorded is set once a leader has been seen whose cursors may not be in ZooKeeper: Canal, or one of ours before ZooKeeper lost its data.
	unrecorded bool
}

// Stand offers nothing until Win is called.
func (n *Node) Stand(destination, family string) *Candidacy {
	return &Candidacy{node: n, name: destination, family: family, path: destinationsPath + "/" + destination}
}

func (c *Candidacy) offer() string { return c.path + "/cluster/" + c.node.Address }

// Withdraw takes the offer back. It outwaits a lost connection, since a node of a live session would keep all others out.
func (c *Candidacy) Withdraw() {
	for s := c.session; s != nil && isPassing(errors.Join(c.vacate(s), s.remove(c.offer()))); {
		if !pause(s.ctx, retryPause) {
			return
		}
	}
}

func (c *Candidacy) isOurs(s *session, running *zk.Stat) bool {
	return running.EphemeralOwner == s.id || c.node.wasOurs(running.EphemeralOwner)
}

// vacate removes the running node if an ended term of ours has left it. The fence spares one that a successor has just made.
func (c *Candidacy) vacate(s *session) error {
	fence, node := s.root+c.path+"/"+fenceNode, s.root+c.path+"/"+runningNode
	fenced, before, err := s.conn.Exists(fence)
	if err != nil {
		return err
	}
	found, stat, err := s.conn.Exists(node)
	if err != nil || !found || !c.isOurs(s, stat) {
		return err
	}
	requests := []any{&zk.DeleteRequest{Path: node, Version: anyVersion}}
	if fenced {
		requests = append(requests, &zk.CheckVersionRequest{Path: fence, Version: before.Version})
	}
	if _, err := s.conn.Multi(requests...); !errors.Is(err, zk.ErrBadVersion) {
		return ignoreAbsence(err)
	}
	return nil
}

// Win waits until this server leads the destination. It tells waiting why it has to wait.
func (c *Candidacy) Win(ctx context.Context, waiting func(error)) (*Term, error) {
	for {
		s, err := c.node.awaitSession(ctx, waiting)
		if err != nil {
			return nil, err
		}
		c.session = s
		switch term, err := c.try(ctx, s, waiting); {
		case isPassing(err):
			if !pause(ctx, retryPause) {
				return nil, ctx.Err()
			}
		case term != nil || err != nil:
			return term, err
		}
	}
}

// try takes the destination, or waits until something has changed.
func (c *Candidacy) try(ctx context.Context, s *session, waiting func(error)) (*Term, error) {
	if err := c.node.announce(s, c.offer()); err != nil {
		return nil, fmt.Errorf("announce this server in ZooKeeper: %w", err)
	}
	node := c.path + "/" + runningNode
	data, stat, changed, err := s.conn.GetW(s.root + node)
	led := err == nil
	hasState, _, stateErr := s.conn.Exists(s.root + c.path + "/" + fenceNode)
	var due <-chan time.Time
	switch err = cmp.Or(ignoreAbsence(err), stateErr); {
	case err != nil:
		return nil, fmt.Errorf("read %s in ZooKeeper: %w", node, err)
	case led && c.isOurs(s, stat):
		return nil, c.vacate(s)
	case led && stat.EphemeralOwner == 0:
		waiting(change.Haltf("%s in ZooKeeper belongs to no session, so no server can become active; remove it", s.root+node))
	case led:
		c.followed, c.unrecorded = hasState, c.unrecorded || !hasState
		var leader running
		_ = json.Unmarshal(data, &leader) // only for the message
		waiting(fmt.Errorf("%w, %s", ErrStandby, leader.Address))
	case c.followed && !hasState: // ZooKeeper has lost its data, which the last leader can restore
		c.followed, c.unrecorded, c.notBefore = false, true, time.Now().Add(afterRelease)
		return nil, nil
	case time.Now().Before(c.notBefore):
		waiting(fmt.Errorf("%w, or is about to be", ErrStandby))
		due = time.After(min(time.Until(c.notBefore), time.Second))
	default:
		c.giveWay(s)
		return c.take(ctx, s)
	}
	select {
	case <-changed:
	case <-due:
	case <-s.ctx.Done():
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return nil, nil
}

// giveWay gives a head start to a server that is better placed.
func (c *Candidacy) giveWay(s *session) {
	if c.family == c.name {
		if c.node.Balance && lightestStandby(s, c.name, c.node.Address) < c.node.load() {
			time.Sleep(courtesy)
		}
		return
	}
	const steps = 20
	for step := 0; step < steps && c.node.led()[c.family] == nil; step++ {
		time.Sleep(2 * courtesy / steps)
	}
}

// take returns no term if another server was quicker.
func (c *Candidacy) take(ctx context.Context, s *session) (*Term, error) {
	t := &Term{candidacy: c, session: s, written: map[string]string{}}
	if err := s.ensure(t.relative(fenceNode)); err != nil {
		return nil, err
	}
	note, err := t.Read(fenceNode)
	if err != nil {
		return nil, err
	}
	if t.unrecorded = c.unrecorded || len(note) > 0; t.unrecorded {
		note = []byte("unrecorded") // for later terms, on any server
	}
	payload, _ := json.Marshal(running{Active: true, Address: c.node.Address}) // plain data
	results, err := s.conn.Multi(
		&zk.CreateRequest{Path: t.Path(runningNode), Data: payload, Acl: open, Flags: zk.FlagEphemeral},
		&zk.SetDataRequest{Path: t.Path(fenceNode), Data: note, Version: anyVersion},
	)
	switch {
	case errors.Is(err, zk.ErrNodeExists):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("claim the destination in ZooKeeper: %w", err)
	}
	t.fence, c.followed = results[1].Stat.Version, false
	t.begin(ctx)
	return t, nil
}
