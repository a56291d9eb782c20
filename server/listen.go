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

func listen(cfg *config.Server, key string, port int, log *slog.Logger) (net.Listener, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(cfg.Host, strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("%w; stop what holds that port, or change canal.ip or %s", err, key)
	}
	if cfg.PrivatePeersOnly {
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
		l.log.Warn("refused a peer with a public address; set canal.user and canal.passwd, or list its network in canal.allowed.peers", "peer", conn.RemoteAddr())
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
