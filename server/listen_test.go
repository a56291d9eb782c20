package server

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/canal-server/canal-server/internal/config"
)

func TestPeerRule(t *testing.T) {
	allowed := []netip.Prefix{netip.MustParsePrefix("198.51.100.0/24")}
	for want, peers := range map[bool]string{
		true:  "127.0.0.1 ::1 10.1.2.3 172.31.0.1 192.168.0.9 100.64.0.1 100.127.255.255 fd00::1 fe80::1%eth0 ::ffff:10.0.0.1 198.51.100.7 ::ffff:198.51.100.7",
		false: "203.0.113.1 172.32.0.1 100.128.0.1 2001:db8::1 ::ffff:203.0.113.1 198.51.101.7",
	} {
		for peer := range strings.FieldsSeq(peers) {
			if admits(netip.MustParseAddr(peer), allowed) != want {
				t.Errorf("%s: want %t", peer, want)
			}
		}
	}
}

func TestAPasswordOpensOnlyTheClientPort(t *testing.T) {
	for _, c := range []struct {
		cfg               config.Server
		clients, monitors bool
	}{
		{config.Server{}, true, true},
		{config.Server{PasswordHash: []byte("hash")}, false, true},
		{config.Server{Host: "203.0.113.1"}, false, false},
	} {
		if clients, monitors := clientPort(&c.cfg).isPrivate(&c.cfg), monitorPort(&c.cfg).isPrivate(&c.cfg); clients != c.clients || monitors != c.monitors {
			t.Errorf("host %q, hash %q: private for clients %t, for monitors %t", c.cfg.Host, c.cfg.PasswordHash, clients, monitors)
		}
	}
}
