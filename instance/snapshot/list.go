package snapshot

import (
	"context"
	"fmt"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/canal-server/canal-server/instance/filter"
	"github.com/canal-server/canal-server/instance/schema/live"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/regex"
)

// Tables lists those that match a request's patterns and pass a filter.
func Tables(ctx context.Context, server *source.Server, patterns string, passing *filter.Filter) (tables []model.Name, err error) {
	wanted, err := regex.Compile(patterns)
	if err != nil {
		return nil, err
	}
	var all []model.Name
	err = server.Query(ctx, func(conn *client.Conn) (err error) {
		all, err = live.List(conn)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("list the tables: %w", err)
	}
	for _, table := range all {
		matches, err := wanted.Match(table.String())
		if err != nil {
			return nil, err
		}
		verdict, err := passing.Table(table.Schema, table.Table)
		if err != nil {
			return nil, err
		}
		if matches && verdict.IsRead() {
			tables = append(tables, table)
		}
	}
	return tables, nil
}

// Estimate is the server's guess at how many rows tables have.
func Estimate(ctx context.Context, server *source.Server, tables []model.Name) (rows int64, err error) {
	err = server.Query(ctx, func(conn *client.Conn) (err error) {
		rows, err = live.EstimateRows(conn, tables)
		return err
	})
	return rows, err
}

// CheckCondition makes sure that each table takes a condition, and that it is one whole condition:
// only that is valid both with and without parentheses.
func CheckCondition(ctx context.Context, server *source.Server, tables []model.Name, condition string) error {
	selector, err := server.NewSelector(ctx)
	if err != nil {
		return err
	}
	defer selector.Close()
	for _, table := range tables {
		for _, where := range []string{enclosed(condition), condition + "\n"} {
			query := "SELECT 1 FROM " + table.Quoted() + " WHERE " + where + " LIMIT 0"
			if err := selector.Select(query, func([][]byte) error { return source.ErrEnough }); err != nil {
				return fmt.Errorf("the condition does not work on %s: %w", table, err)
			}
		}
	}
	return nil
}
