package config

import (
	"cmp"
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

// stores are the files of one TLS party. Either may be unnamed.
type stores struct {
	trustStore, trustPassword  string
	keyStore, keyStorePassword string
	// keyPassword is empty if the key has its store's.
	keyPassword string
}

// roots is nil without a trust store. An error points at the setting called key.
func (r *resolver) roots(s stores, key string) (*x509.CertPool, error) {
	if s.trustStore == "" {
		return nil, nil
	}
	roots, err := keystore.Roots(s.trustStore, s.trustPassword)
	if err != nil {
		return nil, r.entry(key).fail(err)
	}
	return roots, nil
}

// identity is nil without a key store. An error points at the setting called key.
func (r *resolver) identity(s stores, key string) ([]tls.Certificate, error) {
	if s.keyStore == "" {
		return nil, nil
	}
	identity, err := keystore.Identity(s.keyStore, s.keyStorePassword, cmp.Or(s.keyPassword, s.keyStorePassword))
	if err != nil {
		return nil, r.entry(key).fail(err)
	}
	return []tls.Certificate{identity}, nil
}

type tlsDraft struct {
	stores
	// role is the part of its keys that says which source it is for.
	role     string
	mode     string
	versions []uint16
}

func (t tlsDraft) key(name string) string { return instancePrefix + t.role + "." + name }

const (
	trustStoreName = "trustCertificateKeyStoreUrl"
	keyStoreName   = "clientCertificateKeyStoreUrl"

	keyPortKeyStore   = "canal.tls.keyStore"
	keyPortTrustStore = "canal.tls.trustStore"
)

func (d *draft) tlsSettings(t *tlsDraft, role, table string) []setting {
	t.role, table = role, table+".tls."
	return []setting{
		{
			key: t.key("sslMode"), toml: table + "mode", fallback: tlsDisabled, value: explicit(choice(&t.mode, tlsDisabled, tlsPreferred, tlsRequired, tlsVerifyCA, tlsVerifyIdentity)),
			doc: "`DISABLED`, `PREFERRED`, `REQUIRED`, `VERIFY_CA` (checks the chain) or `VERIFY_IDENTITY` (and the host name). A standby without it uses the source's TLS settings.",
		},
		{
			key: t.key("tlsVersions"), toml: table + "versions", fallback: "TLSv1.2,TLSv1.3", value: tlsVersions(&t.versions),
			doc: "Protocol versions; all from the lowest to the highest are allowed.",
		},
		{
			key: t.key(trustStoreName), toml: table + "trust_store", value: d.fileURL(&t.trustStore),
			doc: "Authorities to trust in place of the system's: the path or `file:` URL of a JKS, PKCS12 or PEM file.",
		},
		{key: t.key("trustCertificateKeyStorePassword"), toml: table + "trust_store_password", value: password(&t.trustPassword), doc: "Password of the trust store."},
		{key: t.key(keyStoreName), toml: table + "key_store", value: d.fileURL(&t.keyStore), doc: "The client's certificate and private key, together in one such file."},
		{key: t.key("clientCertificateKeyStorePassword"), toml: table + "key_store_password", value: password(&t.keyStorePassword), doc: "Password of the key store and of its key."},
	}
}

func (d *draft) portTLSSettings() []setting {
	t := &d.portTLS
	return []setting{
		{
			key: keyPortKeyStore, toml: "tls.key_store", scope: serverScope, value: d.path(&t.keyStore),
			doc: "Serve the client port over TLS, with the certificate and key in this JKS, PKCS12 or PEM file. Stock clients then need a TLS proxy.",
		},
		{key: "canal.tls.keyStorePassword", toml: "tls.key_store_password", scope: serverScope, value: password(&t.keyStorePassword), doc: "Its password."},
		{key: keyPortTrustStore, toml: "tls.trust_store", scope: serverScope, value: d.path(&t.trustStore), doc: "Demand a client certificate from one of these authorities."},
		{key: "canal.tls.trustStorePassword", toml: "tls.trust_store_password", scope: serverScope, value: password(&t.trustPassword), doc: "Its password."},
	}
}

func (r *resolver) clientPortTLS() (_ *tls.Config, err error) {
	t := r.portTLS
	if t.keyStore == "" {
		if t.trustStore != "" {
			return nil, r.entry(keyPortTrustStore).fail(errors.New("needs TLS; set " + keyPortKeyStore + " too"))
		}
		return nil, nil
	}
	config := new(tls.Config)
	if config.Certificates, err = r.identity(t, keyPortKeyStore); err != nil {
		return nil, err
	}
	if config.ClientCAs, err = r.roots(t, keyPortTrustStore); err != nil {
		return nil, err
	}
	if t.trustStore != "" {
		config.ClientAuth = tls.RequireAndVerifyClientCert
	}
	return config, nil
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

func (r *resolver) sourceTLS(d tlsDraft, address string) (_ TLS, err error) {
	verifies := d.mode == tlsVerifyCA || d.mode == tlsVerifyIdentity
	if d.trustStore != "" && !verifies {
		r.warn(d.key(trustStoreName), "has no effect in TLS mode "+d.mode+"; choose VERIFY_CA or VERIFY_IDENTITY to check the source's certificate")
	}
	if d.mode == tlsDisabled {
		return TLS{}, nil
	}
	host, _, _ := net.SplitHostPort(address)
	config := &tls.Config{ServerName: host, InsecureSkipVerify: d.mode != tlsVerifyIdentity}
	if len(d.versions) > 0 {
		config.MinVersion, config.MaxVersion = slices.Min(d.versions), slices.Max(d.versions)
	}
	if verifies {
		if config.RootCAs, err = r.roots(d.stores, d.key(trustStoreName)); err != nil {
			return TLS{}, err
		}
	}
	if config.Certificates, err = r.identity(d.stores, d.key(keyStoreName)); err != nil {
		return TLS{}, err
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
