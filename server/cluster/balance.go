package cluster

import (
	"encoding/json"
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
	// reuniting does the same for a named subscription.
	reuniting = 30 * time.Second
)

// balancer spreads destinations over our servers. Canal's servers publish no load, and so are never handed one.
type balancer struct {
	*Node
	session   *session
	published string
	handed    map[string]time.Time
	latest    time.Time
}

func (n *Node) led() map[string]*Term {
	n.mu.Lock()
	defer n.mu.Unlock()
	return maps.Clone(n.terms)
}

// destinations leaves out named subscriptions, which move with their destinations.
func (n *Node) destinations() map[string]*Term {
	terms := n.led()
	maps.DeleteFunc(terms, func(name string, t *Term) bool { return t.candidacy.family != name })
	return terms
}

func (n *Node) load() int { return len(n.destinations()) }

// reunite hands each named subscription to the server that leads its destination, if that one can take it.
func (b *balancer) reunite() {
	terms := b.led()
	for name, t := range terms {
		if terms[t.candidacy.family] != nil || time.Since(b.handed[name]) < reuniting {
			continue
		}
		var leader running
		data, _ := b.session.read(destinationsPath + "/" + t.candidacy.family + "/" + runningNode)
		servers, _ := b.session.children(t.candidacy.path + "/cluster")
		if json.Unmarshal(data, &leader) == nil && leader.Address != b.Address && slices.Contains(servers, leader.Address) {
			b.handed[name] = time.Now()
			t.end(handover{"its destination is active on another server", afterHandover})
		}
	}
}

// round publishes this server's load, and hands over at most one destination. What fails is left for the next round.
func (b *balancer) round() {
	if b.reunite(); !b.Balance {
		return
	}
	terms := b.destinations()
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
