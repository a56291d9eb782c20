package config

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Cluster holds the settings of high availability. Without Servers there is none.
type Cluster struct {
	Servers []string
	// Root is the connect string's chroot, or empty.
	Root           string
	SessionTimeout time.Duration
	// Address is the host:port that clients are told.
	Address string
	Balance bool
}

const (
	keyCursorStore = "canal.instance.global.spring.xml"
	keyRegisterIP  = "canal.register.ip"
)

func (d *draft) clusterSettings() []setting {
	cluster := &d.server.Cluster
	host := bindAddress(&cluster.Address)
	host.emptyCounts = false
	return []setting{
		{
			key: "canal.zkServers", toml: "cluster.zookeeper", scope: serverScope, value: connectString(cluster),
			doc: "ZooKeeper's `host:port,host:port`, and optionally a `/root`. Servers that share it stand by for each other.",
		},
		{
			key: keyRegisterIP, toml: "cluster.host", scope: serverScope, value: host,
			doc: "Host that cluster clients are told; by default `canal.ip`, or else this machine's first IPv4 address.",
		},
		{
			key: "canal.zookeeper.session.timeout", toml: "cluster.session_timeout_ms", scope: serverScope, fallback: "30000",
			value: duration(&cluster.SessionTimeout, time.Millisecond, 500), doc: "Milliseconds after which a silent server's destinations pass to another.",
		},
		{
			key: "canal.zookeeper.balance", toml: "cluster.balance", scope: serverScope, fallback: "true", value: boolean(&cluster.Balance),
			doc: "Hand destinations to a server that leads fewer.",
		},
		{
			key: "canal.zookeeper.flush.period", toml: "cluster.flush_ms", fallback: "1000", value: duration(&d.clusterFlushPeriod, time.Millisecond, 1),
			doc: "Milliseconds between cursor writes in a cluster.",
		},
	}
}

func connectString(cluster *Cluster) value {
	return value{set: func(text string) error {
		var groups []string
		for group := range strings.SplitSeq(text, ";") {
			hosts, root, rooted := strings.Cut(group, "/")
			if rooted && trim(hosts) == "" {
				return errors.New("write ZooKeeper's host:port before the root")
			}
			if root = path.Clean("/" + trim(root)); root != "/" {
				cluster.Root = cmp.Or(cluster.Root, root)
			}
			groups = append(groups, hosts)
		}
		return list(&cluster.Servers, func(server string) (address string, err error) {
			if _, isHost := parseHost(server); isHost {
				server += ":2181"
			}
			err = hostPort(&address).set(server)
			return address, err
		}).set(strings.Join(groups, ","))
	}}
}

func (r *resolver) finishCluster() error {
	s := &r.server
	if s.Cluster.Servers == nil {
		s.Cluster = Cluster{}
		return nil
	}
	bound := s.Host
	if addr, err := netip.ParseAddr(bound); err == nil && addr.IsUnspecified() {
		bound = ""
	}
	host := cmp.Or(s.Cluster.Address, bound, firstIPv4())
	if host == "" || strings.Contains(host, ":") {
		return r.entry(keyRegisterIP).fail(errors.New("write this machine's name or IPv4 address, as cluster clients can use no other"))
	}
	s.Cluster.Address = net.JoinHostPort(host, strconv.Itoa(s.Port))
	if isLoopback(s.Cluster.Address) && !slices.ContainsFunc(s.Cluster.Servers, isLoopback) {
		r.warn(keyRegisterIP, "clients are told "+s.Cluster.Address+", which no other machine can reach; set canal.ip to an address that they can")
	}
	return nil
}

func isLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address) // it has been parsed
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

func firstIPv4() string {
	addresses, _ := net.InterfaceAddrs() // having none is reported by the caller
	for _, address := range addresses {
		if network, isIP := address.(*net.IPNet); isIP && network.IP.To4() != nil && network.IP.IsGlobalUnicast() {
			return network.IP.String()
		}
	}
	return ""
}

func (r *resolver) finishCursorStore() error {
	in := &r.instance
	if r.cursorStore != storeMemory {
		in.DataDir = filepath.Join(r.dataDir, in.Name)
	}
	switch {
	case r.server.Cluster.Servers != nil:
		in.FlushPeriod = r.clusterFlushPeriod
	case r.cursorStore == storeZooKeeper:
		return r.entry(keyCursorStore).fail(errors.New("default-instance.xml keeps cursors in ZooKeeper; set canal.zkServers, or choose file-instance.xml"))
	}
	return nil
}
