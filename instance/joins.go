package instance

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/canal-server/canal-server/instance/filter"
	"github.com/canal-server/canal-server/instance/join"
	"github.com/canal-server/canal-server/instance/join/ksql"
	"github.com/canal-server/canal-server/instance/join/window"
	"github.com/canal-server/canal-server/internal/change"
)

const windowName = "join-window"

var errOneClient = errors.New("a destination with joins serves one client id, as it has one window; declare further consumers in canal.instance.subscriptions")

// Compile reads the filters and the joins. The filter lets the joins' inputs be read.
func Compile(filters filter.Options, joins string) (*filter.Filter, []ksql.Stream, error) {
	streams, err := ksql.Parse(joins)
	if err != nil {
		return nil, nil, fmt.Errorf("canal.instance.joins: %w", err)
	}
	for _, stream := range streams {
		for _, input := range stream.Sources {
			filters.Joined = append(filters.Joined, change.TableName{Schema: input.Schema, Table: input.Table})
		}
	}
	compiled, err := filter.New(filters)
	return compiled, streams, err
}

// openJoins returns nil for a destination that has none. The caller closes them.
func (r *reader) openJoins(from *change.JoinProgress, catalog join.Catalog) (*join.Joins, error) {
	if from == nil && r.overridden.Join != nil {
		r.in.Notice("the cursor was edited, so the joins start with an empty window; rows from before it are not matched")
	}
	return join.Open(from, join.Options{
		Streams: r.in.streams, Catalog: catalog, Zone: r.in.options.Content.Zone, Dir: r.in.windowDir, Saved: r.in.savedJoins,
		Readable: func(table change.TableName, column string) (bool, error) {
			if verdict, err := r.filter.Table(table.Schema, table.Table); !verdict.IsRead() {
				return false, err
			}
			return r.filter.Column(table.Schema, table.Table, column)
		},
	})
}

func (in *Instance) savedJoins() *change.JoinProgress {
	in.saver.Lock()
	defer in.saver.Unlock()
	if len(in.saver.saved) == 0 {
		return nil
	}
	return in.saver.saved[0].Cursor.Join
}

// placeWindow uses a temporary directory if nothing else is kept either.
func (in *Instance) placeWindow() (err error) {
	switch {
	case len(in.streams) > 0 && len(in.saver.saved) > 1:
		return fmt.Errorf("%w, and remove the other ids before adding a join", errOneClient)
	case in.options.SpillDir != "":
		in.windowDir = filepath.Join(in.options.SpillDir, windowName)
	case len(in.streams) > 0:
		in.windowDir, err = os.MkdirTemp("", "canal-server")
	}
	return err
}

// CopyWindow copies the joins' window from the SpillDir of an instance that may be running to that of another.
func CopyWindow(from, to string) error {
	return window.Clone(filepath.Join(from, windowName), filepath.Join(to, windowName))
}

func (in *Instance) dropTemporaryWindow() {
	if in.options.SpillDir == "" {
		os.RemoveAll(in.windowDir)
	}
}
