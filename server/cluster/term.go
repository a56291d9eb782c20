package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"
)

const (
	runningNode = "running"
	// fenceNode's version rises with each term.
	fenceNode = "x-canal-server"
	// maxWrite is just under the 1 MiB at which ZooKeeper drops the connection, which all destinations share.
	maxWrite = 1_000_000
)

var errDeposed = errors.New("its running node in ZooKeeper is no longer this server's")

// handover is the cause of a term that ends in good order, and how long to leave the destination to others.
type handover struct {
	reason string
	pause  time.Duration
}

func (h handover) Error() string { return h.reason }

// Term is a time for which this server leads a destination. It is also the way to that destination's nodes.
type Term struct {
	candidacy  *Candidacy
	session    *session
	fence      int32
	unrecorded bool

	ctx      context.Context
	end      context.CancelCauseFunc
	watching sync.WaitGroup
	deposed  atomic.Bool

	// written holds what Write has stored, so that it sends only what has changed.
	written map[string]string
}

func (t *Term) begin(ctx context.Context) {
	t.ctx, t.end = context.WithCancelCause(ctx)
	t.watching.Go(func() { t.end(t.watch()) })
	n := t.candidacy.node
	n.mu.Lock()
	defer n.mu.Unlock()
	n.terms[t.candidacy.name] = t
}

func (t *Term) watch() error {
	for {
		data, stat, changed, err := t.session.conn.GetW(t.Path(runningNode))
		leader := running{Active: true}
		var due <-chan time.Time
		switch {
		case errors.Is(err, zk.ErrNoNode), err == nil && stat.EphemeralOwner != t.session.id:
			t.deposed.Store(true)
			return errDeposed
		case err != nil:
			due = time.After(retryPause)
		case json.Unmarshal(data, &leader) == nil && !leader.Active:
			return handover{"an operator has released it", afterRelease}
		}
		select {
		case <-changed:
		case <-due:
		case <-t.session.ctx.Done():
			return fmt.Errorf("the session with ZooKeeper is lost: %w", context.Cause(t.session.ctx))
		case <-t.ctx.Done():
			return nil
		}
	}
}

// Context ends when the destination must stop here. Unless Check fails, its state can still be saved.
func (t *Term) Context() context.Context { return t.ctx }

// MayLackCursors reports whether an earlier leader's cursors may be only on its disk.
func (t *Term) MayLackCursors() bool { return t.unrecorded }

// Check fails once another server may be leading. Call it before each send.
func (t *Term) Check() error {
	if t.deposed.Load() {
		return errDeposed
	}
	return t.session.check()
}

// Resign lets another server lead. The destination must have stopped.
func (t *Term) Resign() {
	t.end(nil)
	t.watching.Wait()
	c := t.candidacy
	c.node.mu.Lock()
	delete(c.node.terms, c.name)
	c.node.mu.Unlock()
	if h, orderly := errors.AsType[handover](context.Cause(t.ctx)); orderly {
		c.notBefore = time.Now().Add(h.pause)
	}
	_ = c.vacate(t.session) // or Win or Withdraw does
}

func (t *Term) relative(node string) string { return path.Join(t.candidacy.path, node) }

// Path implements meta.Nodes.
func (t *Term) Path(node string) string { return t.session.root + t.relative(node) }

// Children implements meta.Nodes.
func (t *Term) Children(node string) ([]string, error) { return t.session.children(t.relative(node)) }

// Read implements meta.Nodes.
func (t *Term) Read(node string) ([]byte, error) { return t.session.read(t.relative(node)) }

// Write implements meta.Nodes.
func (t *Term) Write(nodes map[string][]byte) error {
	changed := map[string][]byte{}
	for node, data := range nodes {
		if last, known := t.written[node]; !known || last != string(data) {
			changed[node] = data
			delete(t.written, node)
		}
	}
	if err := t.set(changed); err != nil {
		return err
	}
	for node, data := range changed {
		t.written[node] = string(data)
	}
	return nil
}

func (t *Term) set(nodes map[string][]byte) error {
	var writes []any
	size := 0
	for node, data := range nodes {
		if size += len(t.Path(node)) + len(data); size > maxWrite {
			return fmt.Errorf("ZooKeeper takes no write of more than %d bytes; shorten the filters", maxWrite)
		}
		if err := errors.Join(t.Check(), t.session.ensure(t.relative(node))); err != nil {
			return err
		}
		writes = append(writes, &zk.SetDataRequest{Path: t.Path(node), Data: data, Version: anyVersion})
	}
	return t.fenced(writes...)
}

// fenced makes the library's requests take effect together, and only within this term.
func (t *Term) fenced(requests ...any) error {
	if err := t.Check(); err != nil {
		return err
	}
	results, err := t.session.conn.Multi(append([]any{&zk.CheckVersionRequest{Path: t.Path(fenceNode), Version: t.fence}}, requests...)...)
	if errors.Is(err, zk.ErrBadVersion) || len(results) > 0 && errors.Is(results[0].Error, zk.ErrNoNode) {
		t.deposed.Store(true)
		t.end(errDeposed)
		return errDeposed
	}
	return err
}
