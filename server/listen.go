package server

import (
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"github.com/canal-server/canal-server/internal/config"
)

// A port is one of the server's, with the key that sets its number.
type port struct {
	key         string
	number      int
	hasPassword bool
}

func clientPort(cfg *config.Server) port {
	return port{"canal.port", cfg.Port, cfg.PasswordHash != nil}
}

// monitorPort has no login, whatever the clients' has.
func monitorPort(cfg *config.Server) port {
	return port{key: "canal.metrics.pull.port", number: cfg.MetricsPort}
}

func (p port) isPrivate(cfg *config.Server) bool { return cfg.BindsEverywhere() && !p.hasPassword }

func (p port) listen(cfg *config.Server, log *slog.Logger) (net.Listener, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(cfg.Host, strconv.Itoa(p.number)))
	if err != nil {
		return nil, fmt.Errorf("%w; stop what holds that port, or change canal.ip or %s", err, p.key)
	}
	if p.isPrivate(cfg) {
		listener = privateListener{Listener: listener, allowed: cfg.AllowedPeers, log: log}
	}
	return listener, nil
}

// privateListener guards a port that is open everywhere and asks for no password.
type privateListener struct {
	net.Listener
	allowed []netip.Prefix
	log     *slog.Logger
}

func (l privateListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || admits(conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr(), l.allowed) {
			return conn, err
		}
		l.log.Warn("refused a peer with a public address; list its network in canal.allowed.peers or, for a client, set canal.user and canal.passwd", "peer", conn.RemoteAddr(), "address", l.Addr())
		conn.Close()
	}
}

// sharedAddressSpace is RFC 6598's, which clouds and VPNs use as private.
var sharedAddressSpace = netip.MustParsePrefix("100.64.0.0/10")

func admits(peer netip.Addr, allowed []netip.Prefix) bool {
	peer = peer.Unmap().WithZone("")
	return peer.IsLoopback() || peer.IsPrivate() || peer.IsLinkLocalUnicast() || sharedAddressSpace.Contains(peer) ||
		slices.ContainsFunc(allowed, func(network netip.Prefix) bool { return network.Contains(peer) })
}
