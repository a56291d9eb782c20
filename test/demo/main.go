// Demo starts a database and canal-server, changes some rows, and prints each
// change as a TCP client received it, or with -kafka as a Kafka consumer did. It leaves nothing running.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"

	canalpb "github.com/canal-server/canal-server/proto"
	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

var orders = []string{
	"CREATE TABLE shop.orders (id INT PRIMARY KEY, item VARCHAR(20), price DECIMAL(8,2))",
	"INSERT INTO shop.orders VALUES (1, 'teapot', 24.50), (2, '龙井茶', 8.75)",
	"UPDATE shop.orders SET price = 19.99 WHERE id = 1",
	"DELETE FROM shop.orders WHERE id = 2",
	"ALTER TABLE shop.orders ADD COLUMN paid_at DATETIME",
	"INSERT INTO shop.orders VALUES (3, 'kettle', 41.25, '2024-02-29 09:30:00')",
}

func main() {
	kafka := flag.Bool("kafka", false, "publish to a Kafka broker that runs inside this program")
	join := flag.Bool("join", false, "join three tables, and show the results")
	flag.Parse()
	show := showClient
	if *kafka {
		show = showKafka
	} else if *join {
		show = showJoins
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, show)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, show func(*mysqld.Server) error) error {
	fmt.Printf("Starting a database (%s)...\n", mysqld.Default())
	db, err := mysqld.Start(ctx, mysqld.Options{})
	if err != nil {
		return err
	}
	defer db.Close()
	if err := db.Exec("CREATE DATABASE shop CHARACTER SET utf8mb4"); err != nil {
		return err
	}

	fmt.Println("Building and starting canal-server...")
	if err := show(db); err != nil {
		return err
	}
	fmt.Println("\nDone. For your own database, edit conf/example/instance.properties, then: make build && bin/startup.sh")
	return nil
}

// withServer runs use while a server follows db.
func withServer(db *mysqld.Server, settings []string, use func(*rig.Server) error) error {
	// MariaDB logs each statement's text beside its rows, which would only repeat it here.
	server, err := rig.New(rig.Example(db, append(settings, "canal.instance.filter.query.dml=true")...))
	if err != nil {
		return err
	}
	defer server.Close()
	if err = server.Start(); err == nil {
		err = use(server)
	}
	if err != nil {
		return fmt.Errorf("%w\nserver log:\n%s", err, server.Log())
	}
	return server.Stop()
}

// play runs each statement, and then lets printNext show what came of it.
func play(db *mysqld.Server, statements []string, printNext func() error) error {
	for _, statement := range statements {
		fmt.Printf("\nmysql> %s;\n", statement)
		if err := db.Exec(statement); err != nil {
			return err
		}
		if err := printNext(); err != nil {
			return err
		}
	}
	return nil
}

func showClient(db *mysqld.Server) error {
	return withServer(db, nil, func(server *rig.Server) error {
		client, err := server.Subscribe("example", `shop\..*`)
		if err != nil {
			return err
		}
		defer client.Close()
		fmt.Printf("Database %s -> canal-server %s -> a client subscribed to shop\\..*\n", db.Addr, server.Addr)
		return play(db, orders, func() error {
			entries, err := client.Collect(func(entries []rig.Entry) bool { return slices.ContainsFunc(entries, rig.Entry.EndsTransaction) })
			for _, entry := range entries {
				printChange(entry)
			}
			return err
		})
	})
}

func printChange(e rig.Entry) {
	prefix := fmt.Sprintf("  %s:%-5d %-6s %s ", e.Header.GetLogfileName(), e.Header.GetLogfileOffset(), e.Header.GetEventType(), e.Table())
	if e.Change.GetIsDdl() {
		fmt.Println(prefix, e.Change.GetSql())
	}
	for _, row := range e.Change.GetRowDatas() {
		fmt.Println(prefix, describe(row))
	}
}

// describe shows each updated column with both its values.
func describe(row *canalpb.RowData) string {
	image := row.AfterColumns
	if image == nil {
		image = row.BeforeColumns
	}
	var columns []string
	for i, column := range image {
		value := column.GetValue()
		if column.GetIsNull() {
			value = "NULL"
		}
		if column.GetUpdated() && row.BeforeColumns != nil {
			value = row.BeforeColumns[i].GetValue() + " -> " + value
		}
		columns = append(columns, column.GetName()+"="+value)
	}
	return strings.Join(columns, ", ")
}
