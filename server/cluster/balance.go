package cluster

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"time"
)

const (
	// afterHandover is how long the chosen server has to take a destination.
	afterHandover = 2 * time.Second
	// settling keeps a destination that has come straight back from being handed over again and again.
	settling = 10 * time.Minute
)

// balancer spreads destinations over our servers. Canal's servers publish no load, and so are never handed one.
type balancer struct {
	*Node
	session   *session
	published string
	handed    map[string]time.Time
	latest    time.Time
}

func (n *Node) load() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.terms)
}

// round publishes this server's load, and hands over at most one destination. What fails is left for the next round.
func (b *balancer) round() {
	if !b.Balance {
		return
	}
	b.mu.Lock()
	terms := maps.Clone(b.terms)
	b.mu.Unlock()
	node, load := loadsPath+"/"+b.Address, strconv.Itoa(len(terms))
	if load != b.published && b.announce(b.session, node) == nil {
		if _, err := b.session.conn.Set(b.session.root+node, []byte(load), anyVersion); err == nil {
			b.published = load
		}
	}
	servers, _ := b.session.children(loadsPath)
	if time.Since(b.latest) < afterHandover || lightest(b.session, servers, b.Address) > len(terms)-2 {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(terms)) {
		if time.Since(b.handed[name]) > settling && lightestStandby(b.session, name, b.Address) <= len(terms)-2 {
			b.handed[name], b.latest = time.Now(), time.Now()
			terms[name].end(handover{"another server leads fewer destinations", afterHandover})
			return
		}
	}
}

func lightestStandby(s *session, destination, except string) int {
	servers, _ := s.children(destinationsPath + "/" + destination + "/cluster")
	return lightest(s, servers, except)
}

func lightest(s *session, servers []string, except string) int {
	least := math.MaxInt
	for _, server := range servers {
		data, _ := s.read(loadsPath + "/" + server)
		if load, err := strconv.Atoi(string(data)); err == nil && server != except {
			least = min(least, load)
		}
	}
	return least
}
