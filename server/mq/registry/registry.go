// Package registry registers Avro schemas through Confluent's Schema Registry API.
package registry

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/canal-server/canal-server/internal/change"
)

// Options say how to reach a registry.
type Options struct {
	URLs           []string
	User, Password string
	TLS            *tls.Config // nil for the system's authorities
}

// Client is for one goroutine.
type Client struct {
	api *sr.Client
	ids map[version]uint32
}

type version struct{ subject, schema string }

// New does not connect yet.
func New(options Options) (*Client, error) {
	settings := []sr.ClientOpt{sr.URLs(options.URLs...), sr.UserAgent("canal-server")}
	if options.TLS != nil {
		settings = append(settings, sr.DialTLSConfig(options.TLS))
	}
	if options.User != "" {
		settings = append(settings, sr.BasicAuth(options.User, options.Password))
	}
	api, err := sr.NewClient(settings...)
	return &Client{api, map[version]uint32{}}, err
}

// Register returns a schema's id, and makes it the subject's next version if the subject lacks it.
func (c *Client) Register(ctx context.Context, subject, schema string) (uint32, error) {
	if id, found := c.ids[version{subject, schema}]; found {
		return id, nil
	}
	const registrysChoice = -1
	id, err := c.api.RegisterSchema(ctx, subject, sr.Schema{Schema: schema}, registrysChoice, registrysChoice)
	if err != nil {
		return 0, explain(subject, err)
	}
	const remembered = 20_000 // schemas come and go with DDL
	if len(c.ids) >= remembered {
		clear(c.ids)
	}
	c.ids[version{subject, schema}] = uint32(id)
	return uint32(id), nil
}

func explain(subject string, err error) error {
	response, answered := errors.AsType[*sr.ResponseError](err)
	if !answered {
		return fmt.Errorf("reach the schema registry: %w; check canal.mq.registry.url and its TLS settings", err)
	}
	switch response.StatusCode {
	case http.StatusConflict:
		return change.Haltf("the schema registry finds the new schema of subject %s incompatible with its earlier ones: %.2000w; "+
			"once its consumers can read the new one, set the subject's compatibility to NONE, or choose another topic, and restart", subject, err)
	case http.StatusUnprocessableEntity:
		return change.Haltf("the schema registry refuses the schema of subject %s: %.2000w; correct that, or filter the table out, and restart", subject, err)
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("the schema registry denies subject %s: %.500w; check canal.mq.registry.user, its password and its right to write", subject, err)
	}
	return fmt.Errorf("the schema registry answers %d for subject %s: %.500w", response.StatusCode, subject, err)
}
