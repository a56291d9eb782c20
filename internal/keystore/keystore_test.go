package keystore

import (
	"bytes"
	"crypto/x509"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/canal-server/canal-server/test/certs"
)

func write(t *testing.T, content []byte) string {
	file := filepath.Join(t.TempDir(), "store")
	if err := os.WriteFile(file, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestFormats(t *testing.T) {
	cert := certs.Issue(t, "ca", nil)
	want := x509.NewCertPool()
	want.AddCert(cert.Leaf)
	for _, format := range certs.Formats {
		t.Run(format, func(t *testing.T) {
			trust, keys := write(t, certs.TrustStore(t, format, cert)), write(t, certs.KeyStore(t, format, cert))
			for _, file := range []string{trust, keys} {
				if roots, err := Roots(file, certs.Password); err != nil || !roots.Equal(want) {
					t.Errorf("Roots does not give the certificate: %v", err)
				}
			}
			if identity, err := Identity(keys, certs.Password, certs.Password); err != nil || !identity.Leaf.Equal(cert.Leaf) {
				t.Errorf("Identity does not give the certificate: %v", err)
			}
			if _, err := Identity(trust, certs.Password, certs.Password); err == nil || !strings.Contains(err.Error(), "must hold a certificate and its private key") {
				t.Errorf("without a key: got %v", err)
			}
		})
	}
}

func TestUnreadableStores(t *testing.T) {
	cert := certs.Issue(t, "ca", nil)
	jks := certs.KeyStore(t, "JKS", cert)
	for name, content := range map[string][]byte{
		"JKS, wrong password":    jks,
		"PKCS12, wrong password": certs.KeyStore(t, "PKCS12", cert),
		"cut short":              jks[:40],
		"empty":                  nil,
	} {
		file := write(t, content)
		_, err := Roots(file, "hunter2")
		if err == nil || !strings.Contains(err.Error(), file) || !strings.Contains(err.Error(), "check its password") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestJKSTrustStoreNeedsNoPassword(t *testing.T) {
	if _, err := Roots(write(t, certs.TrustStore(t, "JKS", certs.Issue(t, "ca", nil))), ""); err != nil {
		t.Error(err)
	}
}

func TestPKCS12CertificatesInAnyOrder(t *testing.T) {
	ca := certs.Issue(t, "ca", nil)
	client, unrelated := certs.Issue(t, "client", ca), certs.Issue(t, "unrelated", nil)
	content, err := pkcs12.Modern.Encode(client.PrivateKey, ca.Leaf, []*x509.Certificate{unrelated.Leaf, client.Leaf}, certs.Password)
	if err != nil {
		t.Fatal(err)
	}
	identity, err := Identity(write(t, content), certs.Password, "")
	if err != nil || !slices.EqualFunc(identity.Certificate, [][]byte{client.Leaf.Raw, ca.Leaf.Raw}, bytes.Equal) {
		t.Errorf("got %d certificates, want the client's and then its authority's: %v", len(identity.Certificate), err)
	}
}
