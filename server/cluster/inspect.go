package cluster

import "context"

// Inspect opens a destination's nodes for reading only, without joining the cluster.
func Inspect(ctx context.Context, options Options, destination string) (nodes *Term, closeNodes func(), err error) {
	s, err := openSession(ctx, options)
	if err != nil {
		return nil, nil, err
	}
	nodes = &Term{candidacy: new(Node).Stand(destination, destination), session: s, written: map[string]string{}}
	nodes.deposed.Store(true)
	return nodes, s.close, nil
}
