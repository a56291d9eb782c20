package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"slices"

	"github.com/canal-server/canal-server/internal/keystore"
)

// TLS says whether and how a connection is encrypted.
type TLS struct {
	// Config is nil for a plain connection.
	Config *tls.Config
	// Optional allows a plain connection to a server without TLS.
	Optional bool
}

const (
	tlsDisabled       = "DISABLED"
	tlsPreferred      = "PREFERRED"
	tlsRequired       = "REQUIRED"
	tlsVerifyCA       = "VERIFY_CA"
	tlsVerifyIdentity = "VERIFY_IDENTITY"
)

type tlsDraft struct {
	mode                      string
	versions                  []uint16
	trustStore, trustPassword string
	keyStore, keyPassword     string
}

func tlsVersions(field *[]uint16) value {
	javaNames := []string{"TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"}
	versions := []uint16{tls.VersionTLS10, tls.VersionTLS11, tls.VersionTLS12, tls.VersionTLS13}
	return list(field, func(item string) (uint16, error) {
		name, err := parseChoice(item, javaNames)
		if err != nil {
			return 0, err
		}
		return versions[slices.Index(javaNames, name)], nil
	})
}

func (r *resolver) sourceTLS() (TLS, error) {
	d := r.tls
	verifies := d.mode == tlsVerifyCA || d.mode == tlsVerifyIdentity
	if d.trustStore != "" && !verifies {
		r.warn(keyTrustStore, "has no effect in TLS mode "+d.mode+"; choose VERIFY_CA or VERIFY_IDENTITY to check the source's certificate")
	}
	if d.mode == tlsDisabled {
		return TLS{}, nil
	}
	host, _, _ := net.SplitHostPort(r.instance.Source.Address)
	config := &tls.Config{ServerName: host, InsecureSkipVerify: d.mode != tlsVerifyIdentity}
	if len(d.versions) > 0 {
		config.MinVersion, config.MaxVersion = slices.Min(d.versions), slices.Max(d.versions)
	}
	if d.trustStore != "" && verifies {
		roots, err := keystore.Roots(d.trustStore, d.trustPassword)
		if err != nil {
			return TLS{}, r.entry(keyTrustStore).fail(err)
		}
		config.RootCAs = roots
	}
	if d.keyStore != "" {
		identity, err := keystore.Identity(d.keyStore, d.keyPassword, d.keyPassword)
		if err != nil {
			return TLS{}, r.entry(keyClientStore).fail(err)
		}
		config.Certificates = []tls.Certificate{identity}
	}
	if d.mode == tlsVerifyCA {
		verifyOnlyChain(config)
	}
	return TLS{Config: config, Optional: d.mode == tlsPreferred}, nil
}

// verifyOnlyChain accepts any host name in a certificate that a trusted authority has signed.
func verifyOnlyChain(config *tls.Config) {
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, config.RootCAs) }
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	if len(chain) == 0 {
		return errors.New("the server sent no certificate")
	}
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, cert := range chain[1:] {
		options.Intermediates.AddCert(cert)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}
