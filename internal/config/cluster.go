package config

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"path"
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

// Standby is a second source, with the first one's login. Without an Address there is none.
type Standby struct {
	Address string
	TLS     TLS
	File    string
	Offset  int64
	Time    time.Time
}

// Detecting holds the canal.instance.detecting settings.
type Detecting struct {
	Enabled   bool
	Statement string
	Interval  time.Duration
	Tolerance int
	Switch    bool
}

const (
	keyCursorStore = "canal.instance.global.spring.xml"
	keyRegisterIP  = "canal.register.ip"
	keyStandby     = "canal.instance.standby.address"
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

func (d *draft) standbySettings() []setting {
	standby, detecting := &d.instance.Standby, &d.instance.Detecting
	return append([]setting{
		{key: keyStandby, toml: "standby.address", value: hostPort(&standby.Address), doc: "A replica to switch to when the source fails its checks."},
		{key: "canal.instance.standby.journal.name", toml: "standby.start_file", value: text(&standby.File), doc: "As for the source, if the first start is on the standby."},
		{key: "canal.instance.standby.position", toml: "standby.start_offset", value: integerOrOff(&standby.Offset, 1<<62), doc: "Likewise."},
		{key: "canal.instance.standby.timestamp", toml: "standby.start_timestamp_ms", value: instant(&standby.Time), doc: "Likewise."},
		{key: "canal.instance.detecting.enable", toml: "checks.enabled", fallback: "false", value: boolean(&detecting.Enabled), doc: "Check the source with a statement."},
		{key: "canal.instance.detecting.sql", toml: "checks.statement", fallback: "select 1", value: verbatim(&detecting.Statement), doc: "That statement."},
		{
			key: "canal.instance.detecting.interval.time", toml: "checks.interval_seconds", fallback: "3", value: duration(&detecting.Interval, time.Second, 1),
			doc: "Seconds between checks, and allowed for each.",
		},
		{
			key: "canal.instance.detecting.retry.threshold", toml: "checks.tolerance", fallback: "3", value: integer(&detecting.Tolerance, 0, 1<<20),
			doc: "Failures in a row that are let pass.",
		},
		{
			key: "canal.instance.detecting.heartbeatHaEnable", toml: "checks.switch", fallback: "false", value: boolean(&detecting.Switch),
			doc: "At one more, swap the source and the standby.",
		},
	}, d.tlsSettings(&d.standbyTLS, "standby", "standby")...)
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
	return nil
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

func (r *resolver) finishFailover() (err error) {
	in := &r.instance
	switch clustered := r.server.Cluster.Servers != nil; {
	case clustered:
		in.FlushPeriod = r.clusterFlushPeriod
	case r.cursorStore == storeZooKeeper:
		return r.entry(keyCursorStore).fail(errors.New("default-instance.xml keeps cursors in ZooKeeper; set canal.zkServers, or choose file-instance.xml"))
	}
	if !in.Detecting.Enabled {
		in.Detecting = Detecting{}
	}
	if in.Standby.Address == "" {
		return nil
	}
	if !in.Detecting.Switch {
		r.warn(keyStandby, "is never switched to; turn on canal.instance.detecting.enable and canal.instance.detecting.heartbeatHaEnable")
	}
	own := r.standbyTLS
	if r.entry(own.key("sslMode")).text == "" {
		own = r.tls // so that a switch never turns TLS off unasked
	}
	in.Standby.TLS, err = r.sourceTLS(own, in.Standby.Address)
	return err
}
