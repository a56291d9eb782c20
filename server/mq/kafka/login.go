package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/kerberos"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// Login is a SASL identity.
type Login struct {
	// Mechanism is PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, GSSAPI, or empty for none.
	Mechanism string
	// User is the principal, with GSSAPI.
	User, Password string

	// These are Kerberos's. With no KeyTab, the tickets come from TicketCache.
	KerberosConfig, Service string
	KeyTab, TicketCache     string
}

func (l Login) mechanism() (sasl.Mechanism, error) {
	switch l.Mechanism {
	case "PLAIN":
		return plain.Auth{User: l.User, Pass: l.Password}.AsMechanism(), nil
	case "SCRAM-SHA-256":
		return scram.Auth{User: l.User, Pass: l.Password}.AsSha256Mechanism(), nil
	case "SCRAM-SHA-512":
		return scram.Auth{User: l.User, Pass: l.Password}.AsSha512Mechanism(), nil
	case "GSSAPI":
		// The files are read for each connection, since tickets and keys are renewed on disk.
		return kerberos.Kerberos(func(context.Context) (kerberos.Auth, error) {
			identity, err := l.kerberosClient()
			return kerberos.Auth{Client: identity, Service: l.Service}, err
		}), nil
	}
	return nil, fmt.Errorf("unknown SASL mechanism %s", l.Mechanism)
}

func (l Login) kerberosClient() (*client.Client, error) {
	realms, err := config.Load(l.KerberosConfig)
	// The library reports what is left of Kerberos 4, but has read the rest.
	if _, obsolete := errors.AsType[config.UnsupportedDirective](err); err != nil && !obsolete {
		return nil, fmt.Errorf("read %s: %w", l.KerberosConfig, err)
	}
	forActiveDirectory := client.DisablePAFXFAST(true)
	if l.KeyTab == "" {
		path := strings.TrimPrefix(cmp.Or(l.TicketCache, os.Getenv("KRB5CCNAME"), fmt.Sprint("/tmp/krb5cc_", os.Getuid())), "FILE:")
		tickets, err := credentials.LoadCCache(path)
		if err != nil {
			return nil, fmt.Errorf("read the ticket cache: %w; run kinit, or name a keyTab", err)
		}
		return client.NewFromCCache(tickets, realms, forActiveDirectory)
	}
	keys, err := keytab.Load(l.KeyTab)
	if err != nil {
		// The library's errors can quote the file's bytes.
		return nil, fmt.Errorf("%s cannot be read as a key table; name one that this user can read", l.KeyTab)
	}
	user, realm, _ := strings.Cut(l.User, "@")
	return client.NewWithKeytab(user, cmp.Or(realm, realms.LibDefaults.DefaultRealm), keys, realms, forActiveDirectory), nil
}
