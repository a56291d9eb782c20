package instance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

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
	for i := 1; i < len(paths); i++ {
		if !follows(filepath.Base(paths[i-1]), filepath.Base(paths[i])) {
			return fmt.Errorf("%s does not come straight after %s, so DDL between them could misname columns; add the missing files, or read these apart", paths[i], paths[i-1])
		}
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
	var notices health
	err = binlog.Decode(ctx, raw.NewReader(files), change.Mark{}, binlog.Options{
		Content: a.Content, Filter: tables, Schema: tracker, Snapshots: snapshot.NewReader(nil, snapshot.Options{}), Log: a.Log,
		Notice: func(message string) { notices.notice(a.Log, message) },
		Put:    func(ctx context.Context, events []change.Event) error { return errors.Join(visit(events), ctx.Err()) },
	})
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func follows(earlier, later string) bool {
	number, err := strconv.Atoi(strings.TrimPrefix(filepath.Ext(earlier), "."))
	return err == nil && later == fmt.Sprintf("%s.%06d", strings.TrimSuffix(earlier, filepath.Ext(earlier)), number+1)
}
