// Package live reads today's definitions from a server's information_schema, in the form that package ddl gives them.
// It sees what the account may see, and its queries are not one snapshot: the caller must watch for DDL meanwhile.
package live

import (
	"fmt"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/canal-server/canal-server/instance/schema/model"
)

// Describe returns the facts about a server that decide how it reads DDL.
func Describe(conn *client.Conn) (model.Server, error) {
	var version string
	var lowerCase int
	err := eachRow(conn, "SELECT VERSION(), @@lower_case_table_names", func(r row) { version, lowerCase = r.text(0), r.number(1) })
	if err != nil {
		return model.Server{}, fmt.Errorf("read the server's version: %w", err)
	}
	server, err := model.ServerOf(version)
	server.LowerCaseTableNames = lowerCase
	return server, err
}

// Read returns the definition of every database and table under its folded name. The connection must be in utf8mb4.
func Read(conn *client.Conn, server model.Server) (map[model.Name]*model.Definition, error) {
	return read(conn, server, nil)
}

func read(conn *client.Conn, server model.Server, only *model.Name) (map[model.Name]*model.Definition, error) {
	if server.MySQLSince(80030) {
		// Generated primary keys are in the row image even where they are hidden from information_schema.
		if _, err := conn.Execute("SET SESSION show_gipk_in_create_table_and_information_schema = ON"); err != nil {
			return nil, fmt.Errorf("make generated primary keys visible: %w", err)
		}
	}
	r := &reader{server: server, definitions: map[model.Name]*model.Definition{}, texts: map[string]string{}, children: map[model.Name]bool{}}
	for _, q := range r.queries() {
		if only != nil {
			q = q.about(*only)
		}
		if err := eachRow(conn, q.sql(), q.read); err != nil {
			return nil, fmt.Errorf("read information_schema.%s: %w", q.view, err)
		}
	}
	if err := r.readActions(conn); err != nil {
		return nil, err
	}
	r.finish()
	return r.definitions, nil
}
