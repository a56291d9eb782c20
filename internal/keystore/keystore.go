// Package keystore reads certificates and keys from JKS, PKCS12 and PEM files.
//
// The content decides the format, not the declared type: Java's keytool has
// long written PKCS12 into files that everyone still calls JKS.
package keystore

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

// Roots returns the certificates in a store, as authorities to trust.
func Roots(file, password string) (*x509.CertPool, error) {
	s, err := open(file, password, password)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(s.trusted) {
		return nil, fmt.Errorf("%s holds no certificate; add that of the server's authority", file)
	}
	return pool, nil
}

// Identity returns the private key in a store, with its certificate chain. Only in a JKS file can the key have a password of its own.
func Identity(file, password, keyPassword string) (tls.Certificate, error) {
	s, err := open(file, password, keyPassword)
	if err != nil {
		return tls.Certificate{}, err
	}
	identity, err := tls.X509KeyPair(s.identity, s.identity)
	if err != nil {
		return identity, fmt.Errorf("%s: %w; it must hold a certificate and its private key, "+
			"with the right password on the key, or none in a PEM file", file, err)
	}
	return identity, nil
}

// pemMarker finds the lines around a PEM block, which a properties file joins to the rest.
var pemMarker = regexp.MustCompile(`\s*(-----(?:BEGIN|END) [A-Z ]+-----)\s*`)

func unfold(text string) []byte { return []byte(pemMarker.ReplaceAllString(text, "\n$1\n")) }

// RootsFromPEM is Roots for text in a setting.
func RootsFromPEM(text string) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(unfold(text)) {
		return nil, errors.New("holds no certificate; paste it with its BEGIN and END lines")
	}
	return pool, nil
}

// IdentityFromPEM is Identity for text in settings.
func IdentityFromPEM(chain, key string) (tls.Certificate, error) {
	identity, err := tls.X509KeyPair(unfold(chain), unfold(key))
	if err != nil {
		err = fmt.Errorf("%w; paste a certificate and its private key, without a password on it", err)
	}
	return identity, err
}

// A store holds a file's content as PEM.
type store struct{ trusted, identity []byte }

var jksMagic = []byte{0xfe, 0xed, 0xfe, 0xed}

func open(file, password, keyPassword string) (store, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return store{}, fmt.Errorf("%w; name a file that this user can read", err)
	}
	var s store
	switch {
	case bytes.HasPrefix(content, jksMagic):
		s, err = fromJKS(content, []byte(password), []byte(keyPassword))
	case bytes.Contains(content, []byte("-----BEGIN ")):
		s = store{trusted: content, identity: content}
	default:
		s, err = fromPKCS12(content, password)
	}
	if err != nil {
		return s, fmt.Errorf("%s: %w; check its password, and that it is a JKS, PKCS12 or PEM file", file, err)
	}
	return s, nil
}

func fromJKS(content, password, keyPassword []byte) (store, error) {
	var s store
	keys := jks.New(jks.WithOrderedAliases())
	// The password only proves the file intact, which is checked last. Given none, Java skips that check.
	if err := keys.Load(bytes.NewReader(content), password); err != nil && (len(password) > 0 || len(keys.Aliases()) == 0) {
		return s, err
	}
	for _, alias := range keys.Aliases() {
		if entry, err := keys.GetTrustedCertificateEntry(alias); err == nil {
			s.trusted = append(s.trusted, certificatePEM(entry.Certificate.Content)...)
		} else if entry, err := keys.GetPrivateKeyEntry(alias, keyPassword); err == nil && s.identity == nil {
			s.identity = keyPEM(entry.PrivateKey)
			for _, cert := range entry.CertificateChain {
				s.identity = append(s.identity, certificatePEM(cert.Content)...)
			}
		}
	}
	s.trusted = append(s.trusted, s.identity...)
	return s, nil
}

func fromPKCS12(content []byte, password string) (store, error) {
	certs, err := pkcs12.DecodeTrustStore(content, password)
	if err == nil || errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return store{trusted: chainPEM(certs)}, err
	}
	key, first, others, err := pkcs12.DecodeChain(content, password)
	if err != nil {
		return store{}, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return store{}, err
	}
	certs = append([]*x509.Certificate{first}, others...)
	return store{trusted: chainPEM(certs), identity: append(keyPEM(der), chainPEM(chainOf(key, certs))...)}, nil
}

// chainOf picks a key's certificate and its issuers, since a store may hold others too, in any order.
func chainOf(key crypto.PrivateKey, certs []*x509.Certificate) (chain []*x509.Certificate) {
	next := slices.IndexFunc(certs, func(cert *x509.Certificate) bool {
		signer, signs := key.(crypto.Signer)
		public, compares := cert.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return signs && compares && public.Equal(signer.Public())
	})
	for next >= 0 {
		last := certs[next]
		chain = append(chain, last)
		next = slices.IndexFunc(certs, func(cert *x509.Certificate) bool {
			return bytes.Equal(cert.RawSubject, last.RawIssuer) && !slices.ContainsFunc(chain, cert.Equal)
		})
	}
	return chain
}

func chainPEM(certs []*x509.Certificate) []byte {
	var chain []byte
	for _, cert := range certs {
		chain = append(chain, certificatePEM(cert.Raw)...)
	}
	return chain
}

func certificatePEM(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

func keyPEM(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
}
