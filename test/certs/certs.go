// Package certs makes certificates and key stores for tests.
package certs

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"testing"
	"time"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/canal-server/canal-server/test/verify"
)

// Password opens every store made here.
const Password = "changeit"

// Formats lists the formats of store.
var Formats = []string{"JKS", "PKCS12", "PEM"}

// Issue makes a certificate for a host name or address, or a self-signed authority if issuer is nil.
func Issue(t testing.TB, name string, issuer *tls.Certificate) *tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	verify.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour),
		IsCA: issuer == nil, BasicConstraintsValid: true,
	}
	if ip := net.ParseIP(name); ip != nil {
		template.DNSNames, template.IPAddresses = nil, []net.IP{ip}
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	verify.NoError(t, err)
	leaf, err := x509.ParseCertificate(der)
	verify.NoError(t, err)
	return &tls.Certificate{Certificate: [][]byte{der}, Leaf: leaf, PrivateKey: key}
}

// TrustStore encodes the certificate alone.
func TrustStore(t testing.TB, format string, cert *tls.Certificate) []byte {
	switch format {
	case "JKS":
		return encodeJKS(t, func(s jks.KeyStore) error {
			return s.SetTrustedCertificateEntry("ca", jks.TrustedCertificateEntry{Certificate: jks.Certificate{Type: "X.509", Content: cert.Leaf.Raw}})
		})
	case "PKCS12":
		content, err := pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{cert.Leaf}, Password)
		verify.NoError(t, err)
		return content
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Leaf.Raw})
}

// KeyStore encodes the certificate and its private key.
func KeyStore(t testing.TB, format string, cert *tls.Certificate) []byte {
	key, err := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	verify.NoError(t, err)
	switch format {
	case "JKS":
		entry := jks.PrivateKeyEntry{PrivateKey: key, CertificateChain: []jks.Certificate{{Type: "X.509", Content: cert.Leaf.Raw}}}
		return encodeJKS(t, func(s jks.KeyStore) error { return s.SetPrivateKeyEntry("key", entry, []byte(Password)) })
	case "PKCS12":
		content, err := pkcs12.Modern.Encode(cert.PrivateKey, cert.Leaf, nil, Password)
		verify.NoError(t, err)
		return content
	}
	return append(TrustStore(t, format, cert), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
}

func encodeJKS(t testing.TB, fill func(jks.KeyStore) error) []byte {
	var out bytes.Buffer
	store := jks.New()
	verify.NoError(t, fill(store))
	verify.NoError(t, store.Store(&out, []byte(Password)))
	return out.Bytes()
}
