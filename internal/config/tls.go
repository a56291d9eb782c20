package config

import "crypto/tls"

// TLS says whether and how a connection is encrypted.
type TLS struct {
	// Config is nil for a plain connection.
	Config *tls.Config
	// Optional allows a plain connection to a server without TLS.
	Optional bool
}
