package source

import (
	"context"
	"time"
)

// Prober runs a statement again and again on one connection, to see whether a source is alive.
type Prober struct {
	server Server
	conn   *conn
}

// NewProber gives each step of a probe a time to answer in.
func NewProber(options Options, patience time.Duration) *Prober {
	options.Timeout = patience
	return &Prober{server: Server{options: options}}
}

// Probe connects if it must. The connection ends with ctx.
func (p *Prober) Probe(ctx context.Context, statement string) (err error) {
	if p.conn == nil {
		if p.conn, err = p.server.connect(ctx); err != nil {
			return err
		}
	}
	result, err := p.conn.quick(statement)
	if err != nil {
		p.Close()
		return err
	}
	result.Close()
	return nil
}

// Close ends the connection, if there is one.
func (p *Prober) Close() {
	if p.conn != nil {
		p.conn.close()
		p.conn = nil
	}
}
