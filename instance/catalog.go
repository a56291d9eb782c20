package instance

import (
	"context"

	"github.com/canal-server/canal-server/instance/filter"
	"github.com/canal-server/canal-server/instance/join"
	"github.com/canal-server/canal-server/instance/poll"
	"github.com/canal-server/canal-server/instance/snapshot"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
)

// Catalog describes the tables that the destination delivers or joins. It serves for as long as ctx lasts.
func (o *Options) Catalog(ctx context.Context) (join.Catalog, error) {
	passing, _, err := Compile(o.Filter, o.Joins)
	if err != nil {
		return nil, err
	}
	target := o.Sources[0].Options
	target.SelectOnly = true
	server, err := source.Identify(ctx, target)
	if err != nil {
		return nil, err
	}
	return o.catalog(ctx, server, passing), nil
}

func (o *Options) catalog(ctx context.Context, server *source.Server, passing *filter.Filter) join.Catalog {
	if o.IsPolled() {
		return poll.Catalog{Context: ctx, Options: o.polling(server, passing)}
	}
	return tableCatalog{ctx, server, passing}
}

// tableCatalog describes a source's tables as a destination's filter leaves them. It implements join.Catalog.
type tableCatalog struct {
	ctx     context.Context
	server  *source.Server
	passing *filter.Filter
}

func (c tableCatalog) Tables() (tables []change.TableName, err error) {
	names, err := snapshot.Tables(c.ctx, c.server, ".*", c.passing)
	for _, name := range names {
		tables = append(tables, change.TableName(name))
	}
	return tables, err
}

func (c tableCatalog) Columns(name change.TableName) ([]change.Column, error) {
	return snapshot.Columns(c.ctx, c.server, name, c.passing)
}
