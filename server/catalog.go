package server

import (
	"context"
	"log/slog"

	"github.com/canal-server/canal-server/instance/join"
	"github.com/canal-server/canal-server/internal/config"
)

// Catalog describes the tables that a destination delivers or joins, polled or not. It serves for as long as ctx lasts.
func Catalog(ctx context.Context, settings *config.Instance) (join.Catalog, error) {
	options := instanceOptions(settings, nil, slog.New(slog.DiscardHandler))
	return options.Catalog(ctx)
}
