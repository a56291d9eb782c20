package server

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/canal-server/canal-server/internal/config"
)

func TestAnAvroStreamNeedsARegistryFromTheStart(t *testing.T) {
	registry := config.Registry{URLs: []string{"http://registry.invalid"}}
	for _, c := range []struct {
		format  string
		mq      config.MQ
		refused bool
	}{
		{"avro", config.MQ{}, true},
		{"avro", config.MQ{Registry: registry, File: "rows.json"}, true},
		{"avro", config.MQ{Registry: registry}, false},
		{"json", config.MQ{}, false},
	} {
		joins := "create stream j with (value_format='" + c.format + "') as select x from a join b within 1 hour on a.k = b.k;"
		_, err := newDestination(&config.Instance{Mode: config.ModeKafka, MQ: c.mq, Joins: joins}, slog.New(slog.DiscardHandler))
		if (err != nil) != c.refused || c.refused && !strings.Contains(err.Error(), "canal.mq.registry.url") {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
