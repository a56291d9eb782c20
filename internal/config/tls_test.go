package config

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"testing"

	"github.com/canal-server/canal-server/test/certs"
)

func TestTLSModes(t *testing.T) {
	ca, stranger := certs.Issue(t, "ca", nil), certs.Issue(t, "stranger", nil)
	client := certs.Issue(t, "client", ca)
	right, misnamed, untrusted := certs.Issue(t, "db", ca), certs.Issue(t, "other", ca), certs.Issue(t, "db", stranger)
	for mode, accepts := range map[string]map[*tls.Certificate]bool{
		"preferred":       {right: true, misnamed: true, untrusted: true},
		"REQUIRED":        {right: true, misnamed: true, untrusted: true},
		"VERIFY_CA":       {right: true, misnamed: true, untrusted: false},
		"VERIFY_IDENTITY": {right: true, misnamed: false, untrusted: false},
	} {
		t.Run(mode, func(t *testing.T) {
			dir := confWith(t, "", fmt.Sprintf(`canal.instance.master.sslMode=%s
				canal.instance.master.tlsVersions=TLSv1.2
				canal.instance.master.trustCertificateKeyStoreUrl=file:../conf/trust.jks
				canal.instance.master.trustCertificateKeyStorePassword=%[2]s
				canal.instance.master.clientCertificateKeyStoreUrl=../conf/client.p12
				canal.instance.master.clientCertificateKeyStorePassword=%[2]s`, mode, certs.Password))
			files{
				"trust.jks":  string(certs.TrustStore(t, "JKS", ca)),
				"client.p12": string(certs.KeyStore(t, "PKCS12", client)),
			}.writeTo(t, dir)
			settings := must(loadAll(dir))(t).Instances[0].Source.TLS
			assertEqual(t, settings.Optional, mode == "preferred")
			for cert, want := range accepts {
				state, err := handshake(t, settings.Config, cert)
				_, refused := errors.AsType[*tls.CertificateVerificationError](err)
				if want && err != nil || !want && !refused {
					t.Errorf("%s from %s: got %v", cert.Leaf.Subject, cert.Leaf.Issuer, err)
				} else if want && (state.Version != tls.VersionTLS12 || !state.PeerCertificates[0].Equal(client.Leaf)) {
					t.Errorf("the server saw version %x and %s", state.Version, state.PeerCertificates[0].Subject)
				}
			}
		})
	}
}

// handshake returns what the server saw, and the client's error.
func handshake(t *testing.T, config *tls.Config, serverCert *tls.Certificate) (tls.ConnectionState, error) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer listener.Close()
	dialled := must(net.Dial("tcp", listener.Addr().String()))(t)
	defer dialled.Close()
	server := tls.Server(must(listener.Accept())(t), &tls.Config{Certificates: []tls.Certificate{*serverCert}, ClientAuth: tls.RequireAnyClientCert})
	defer server.Close()
	clientErr := make(chan error)
	go func() { clientErr <- tls.Client(dialled, config).Handshake() }()
	serverErr := server.Handshake()
	return server.ConnectionState(), errors.Join(<-clientErr, serverErr)
}
