// Package registry registers Avro schemas through Confluent's Schema Registry API.
package registry

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/avro"
)

// Options say how to reach a registry.
type Options struct {
	URLs           []string
	User, Password string
	TLS            *tls.Config // nil for the system's authorities
}

// Client is for one goroutine.
type Client struct {
	// apis has one for each registry, since the library goes on to the next only if it cannot connect.
	apis []*sr.Client
	ids  map[version]uint32
	// owners has the table whose rows each subject describes.
	owners map[string]string
}

type version struct{ subject, schema string }

// New does not connect yet.
func New(options Options) (*Client, error) {
	settings := []sr.ClientOpt{sr.UserAgent("canal-server")}
	if options.TLS != nil {
		settings = append(settings, sr.DialTLSConfig(options.TLS))
	}
	if options.User != "" {
		settings = append(settings, sr.BasicAuth(options.User, options.Password))
	}
	c := &Client{ids: map[version]uint32{}, owners: map[string]string{}}
	for _, url := range options.URLs {
		api, err := sr.NewClient(append(slices.Clip(settings), sr.URLs(url))...)
		if err != nil {
			return nil, err
		}
		c.apis = append(c.apis, api)
	}
	return c, nil
}

// Register returns a schema's id, and makes it the subject's next version if the subject lacks it.
func (c *Client) Register(ctx context.Context, subject, schema string) (uint32, error) {
	if id, found := c.ids[version{subject, schema}]; found {
		return id, nil
	}
	id, err := c.ask(ctx, subject, schema)
	if err != nil {
		return 0, err
	}
	const remembered = 20_000 // schemas come and go with DDL
	if len(c.ids) >= remembered {
		clear(c.ids)
		clear(c.owners)
	}
	c.ids[version{subject, schema}] = id
	return id, nil
}

// ask tries the registries in order, until one gives an id or a verdict on the schema.
func (c *Client) ask(ctx context.Context, subject, schema string) (id uint32, err error) {
	table := avro.TableOf(schema)
	for _, api := range c.apis {
		if err = c.checkOwner(ctx, api, subject, table); err == nil {
			id, err = register(ctx, api, subject, schema)
		}
		if err == nil && table != "" {
			c.owners[subject] = table
		}
		if err == nil || change.IsHalt(err) {
			break
		}
	}
	return id, err
}

// checkOwner keeps tables apart, since Avro records do not name theirs. The subject's latest schema does, which outlasts a restart.
func (c *Client) checkOwner(ctx context.Context, api *sr.Client, subject, table string) error {
	owner, known := c.owners[subject]
	if !known && table != "" {
		const latestVersion = -1
		latest, err := api.SchemaByVersion(ctx, subject, latestVersion)
		// The subject may be new, and an account may have only the right to write.
		if response, answered := errors.AsType[*sr.ResponseError](err); err != nil &&
			(!answered || response.StatusCode != http.StatusNotFound && response.StatusCode != http.StatusForbidden) {
			return explain(subject, err)
		}
		owner = avro.TableOf(latest.Schema.Schema)
	}
	if owner == "" || table == "" || owner == table {
		return nil
	}
	return change.Haltf("%s and %s would share topic %s, and Avro records do not name their table; put ${database} and ${table} in canal.mq.topic "+
		"in place of canal.mq.topicPrefix, or filter %[2]s out, or soft-delete the subject %[4]s if %[2]s has replaced %[1]s, and restart",
		owner, table, strings.TrimSuffix(subject, "-value"), subject)
}

func register(ctx context.Context, api *sr.Client, subject, schema string) (uint32, error) {
	const registrysChoice = -1
	id, err := api.RegisterSchema(ctx, subject, sr.Schema{Schema: schema}, registrysChoice, registrysChoice)
	switch {
	case err != nil:
		return 0, explain(subject, err)
	case id < 1 || id > math.MaxInt32: // the library takes any JSON object for an answer
		return 0, fmt.Errorf("the answer for subject %s has no schema id; check that canal.mq.registry.url names a schema registry", subject)
	}
	return uint32(id), nil
}

func explain(subject string, err error) error {
	response, answered := errors.AsType[*sr.ResponseError](err)
	if !answered {
		return fmt.Errorf("reach the schema registry: %w; check canal.mq.registry.url and its TLS settings", err)
	}
	switch status := response.StatusCode; {
	case status == http.StatusConflict:
		return change.Haltf("the schema registry finds the new schema of subject %s incompatible with its earlier ones: %.2000w; "+
			"once its consumers can read the new one, set the subject's compatibility to NONE, or choose another topic, and restart", subject, err)
	case status == http.StatusUnprocessableEntity && response.ErrorCode != sr.ErrOperationNotPermitted.Code: // which is read-only mode
		return change.Haltf("the schema registry refuses the schema of subject %s: %.2000w; correct that, or filter the table out, and restart", subject, err)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fmt.Errorf("the schema registry denies subject %s: %.500w; check canal.mq.registry.user, its password and its right to write", subject, err)
	}
	return fmt.Errorf("the schema registry answers %d for subject %s: %.500w", response.StatusCode, subject, err)
}
