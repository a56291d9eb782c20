package server

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/config"
	"github.com/canal-server/canal-server/store/meta"
)

// FollowMaxwell makes a first start begin where Maxwell has left off. It writes nothing to Maxwell's database.
func FollowMaxwell(ctx context.Context, m *config.Maxwell, log *slog.Logger) error {
	settings, err := m.Instance(m.ClientID)
	if err != nil {
		return err
	}
	options := instanceOptions(settings, nil, log)
	saved, err := options.Cursors.Load()
	started := slices.ContainsFunc(saved, meta.Record.HasCursor)
	switch from := options.Sources[0]; {
	case err == nil && started && m.HasInitPosition:
		return fmt.Errorf("init_position: a position is saved already; leave the option out to go on from there, or remove %s to start afresh", settings.DataDir)
	case err != nil || started || from.Start != source.Start{}:
		return err
	}
	start, err := savedByMaxwell(ctx, m, settings)
	if err != nil {
		return fmt.Errorf("look for Maxwell's position in %s.positions: %w; to start elsewhere, give --init_position", m.Database, err)
	}
	if start == (source.Start{}) {
		log.Info("Maxwell has saved no position for this client and source", "client_id", m.ClientID)
		return nil
	}
	log.Info("going on from Maxwell's position", "client_id", m.ClientID)
	m.StartAt(start.File, start.Offset, start.GTIDSet)
	return nil
}

func savedByMaxwell(ctx context.Context, m *config.Maxwell, settings *config.Instance) (start source.Start, err error) {
	state := *settings
	if state.Source, err = m.StateServer(); err != nil {
		return start, err
	}
	server, err := source.Identify(ctx, sources(settings)[0].Options)
	if err != nil {
		return start, err
	}
	return server.AfterMaxwell(ctx, sources(&state)[0].Options, m.Database, m.ClientID)
}
