package server

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/instance/binlog"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/config"
	"github.com/canal-server/canal-server/store/meta"
)

// View says which changes to show, and in what shape.
type View struct {
	// Tables replaces the configured list, as a client's filter does.
	Tables string
	// Maxwell shapes the events for that format.
	Maxwell bool
	Log     *slog.Logger
}

func (v View) shape(content binlog.Content) binlog.Content {
	if v.Maxwell {
		return content.ForMaxwell()
	}
	return content
}

// TailFiles shows visit the changes in binlog files. Definitions, unless empty, is the path of a script of their tables.
func TailFiles(ctx context.Context, paths []string, definitions string, view View, visit func([]change.Event) error) error {
	files := instance.Archived{Paths: paths, Tables: view.Tables, Content: view.shape(binlog.Content{Zone: time.Local}), Log: view.Log}
	if definitions != "" {
		script, err := os.ReadFile(definitions)
		if err != nil {
			return err
		}
		files.Definitions = string(script)
	}
	return files.Read(ctx, visit)
}

// TailOptions say what to show of a destination.
type TailOptions struct {
	View
	Destination string
	From        instance.Place
	// Client says whose cursor is meant, if there are several.
	Client meta.ClientID
}

// Tail shows visit a destination's changes until ctx ends or there is an error. It moves no cursor.
func Tail(ctx context.Context, cfg *config.Server, options TailOptions, visit func([]change.Event) error) error {
	settings, err := cfg.Instance(options.Destination)
	if err != nil {
		return err
	}
	d, err := detach(ctx, cfg, settings, options.Log)
	defer d.close()
	if err != nil && options.From.Cursor {
		return err
	}
	d.options.Content = options.shape(d.options.Content)
	record := meta.Record{Client: meta.DefaultClient}
	i := slices.IndexFunc(d.saved, func(r meta.Record) bool { return options.Client == instance.AnyClient || r.Client == options.Client })
	if i >= 0 && options.From != (instance.Place{}) { // any cursor brings its schema history
		record.Cursor = d.saved[i].Cursor
	}
	if i >= 0 && options.From.Cursor {
		options.Tables = cmp.Or(options.Tables, d.saved[i].Filter)
	}
	// The window is known only at the cursor, which for a consumer that keeps up is the present.
	withWindow := i >= 0 && d.saved[i].Cursor.Join != nil && (options.From.Cursor || options.From == instance.Place{})
	if record.Cursor.Join = nil; withWindow {
		record.Cursor = d.saved[i].Cursor
	} else if settings.Joins != "" {
		options.Log.Warn("the joins start with an empty window here, so they match only rows that tail itself reads")
	}
	record.Filter = options.Tables
	in, err := d.open(record)
	if err != nil {
		return err
	}
	defer in.Close()
	if !withWindow {
		if err := in.StartAt(ctx, options.From); err != nil {
			return err
		}
	}
	return in.Follow(ctx, visit)
}
