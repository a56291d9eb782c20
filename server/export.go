package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/config"
	"github.com/canal-server/canal-server/server/export"
)

// Export returns the script with which an engine reads a destination's topics. It asks only the source, for its tables.
func Export(ctx context.Context, cfg *config.Server, name string, engine export.Engine) (string, error) {
	settings, err := cfg.Instance(name)
	if err != nil {
		return "", err
	}
	d, err := exported(settings)
	if err != nil {
		return "", fmt.Errorf("destination %s: %w", name, err)
	}
	options := instanceOptions(settings, nil, slog.New(slog.DiscardHandler))
	if d.Catalog, err = options.Catalog(ctx); err != nil {
		return "", err
	}
	return engine.Write(d)
}

func exported(settings *config.Instance) (d export.Destination, err error) {
	mq, drop := settings.MQ, settings.Filter
	isMaxwell := mq.Format == config.FormatMaxwell
	switch {
	case settings.Mode != config.ModeKafka:
		return d, fmt.Errorf("its mode is %s, and the engines read Kafka's topics; set canal.serverMode=kafka", settings.Mode)
	case isMaxwell && mq.Maxwell.Output.CamelCase:
		return d, errors.New("its columns are renamed to camel case; turn that off")
	}
	passing, joins, err := instance.Compile(filterOptions(settings.Filter), settings.Joins)
	if err != nil {
		return d, err
	}
	hasStatements := isMaxwell && !drop.DropDDL || mq.Format == config.FormatFlat && (!drop.DropDDL || !drop.DropDML || !drop.DropDCL)
	pump, err := newPump(mq, nil, slog.New(slog.DiscardHandler))
	return export.Destination{
		Format: mq.Format, Joins: joins, CommitTime: mq.CommitTime, Types: mq.Types, Debezium: mq.Debezium, Registry: cmp.Or(mq.Registry.URLs...),
		Kafka:      export.Kafka{Brokers: mq.Kafka.Brokers, TLS: mq.Kafka.TLS != nil, Mechanism: mq.Kafka.Login.Mechanism},
		Statements: mq.DDLTopic == "" && hasStatements,
		Bootstraps: isMaxwell && settings.InitialSnapshot,
		Topic: func(table change.TableName) (string, error) {
			if verdict, err := passing.Table(table.Schema, table.Table); err != nil || !verdict.Passes() {
				return "", err
			}
			return pump.Router.TopicOf(table)
		},
	}, err
}
