package cluster

import (
	"errors"
	"net"
	"path"
	"slices"

	"github.com/go-zookeeper/zk"
)

// open is the ACL of Canal's nodes, whose clients write here too.
var open = zk.WorldACL(zk.PermAll)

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
