package instance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"slices"

	"github.com/canal-server/canal-server/instance/binlog"
	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/instance/filter"
	"github.com/canal-server/canal-server/instance/schema"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/instance/snapshot"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
)

// Archived is binlog files that are read with no server.
type Archived struct {
	Paths []string
	// Tables is a filter, and Definitions a script of CREATE statements. Either may be empty.
	Tables, Definitions string
	Content             binlog.Content
	Log                 *slog.Logger
}

// Read shows visit the files' events, in the order of the files' names.
func (a Archived) Read(ctx context.Context, visit func([]change.Event) error) error {
	name := func(path string) change.Position { return change.Position{File: filepath.Base(path)} }
	paths := slices.SortedFunc(slices.Values(a.Paths), func(a, b string) int { return name(a).Compare(name(b)) })
	if len(slices.CompactFunc(slices.Clone(paths), func(a, b string) bool { return name(a) == name(b) })) < len(paths) {
		return errors.New("two files have the same name; read one server's at a time")
	}
	tables, err := filter.New(filter.Options{Tables: a.Tables})
	if err != nil {
		return err
	}
	files, err := source.OpenFiles(paths)
	if err != nil {
		return err
	}
	defer files.Close()
	dialect, err := model.ServerOf(files.Version)
	if err != nil {
		return err
	}
	tracker, err := schema.Offline(dialect, a.Definitions, a.Log)
	if err != nil {
		return fmt.Errorf("the definitions: %w", err)
	}
	notices := &Instance{options: Options{Log: a.Log}}
	err = binlog.Decode(ctx, raw.NewReader(files), change.Mark{}, binlog.Options{
		Content: a.Content, Filter: tables, Schema: tracker, Snapshots: snapshot.NewReader(nil, snapshot.Options{}), Notice: notices.Notice, Log: a.Log,
		Put: func(ctx context.Context, events []change.Event) error { return errors.Join(visit(events), ctx.Err()) },
	})
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
