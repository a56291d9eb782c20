package kafka

import (
	"context"
	"crypto/tls"
	"net"
	"time"

	"github.com/canal-server/canal-server/server/mq"
)

const dialTime = 10 * time.Second

// dial makes connections that check the lease. The client holds records for as long as it retries,
// so only here can a server that wakes from a freeze be kept from sending stale ones.
func (o Options) dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	if dialer := (&net.Dialer{Timeout: dialTime}); o.TLS == nil {
		conn, err = dialer.DialContext(ctx, network, address)
	} else {
		conn, err = (&tls.Dialer{NetDialer: dialer, Config: o.TLS}).DialContext(ctx, network, address)
	}
	if err != nil {
		return nil, err
	}
	return mq.LeasedConn{Conn: conn, Lease: o.Lease}, nil
}
