package main

import (
	"fmt"
	"strings"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

const (
	staff = `USE shop;
CREATE TABLE employee (id INT, dept_id INT, name VARCHAR(20));
CREATE TABLE dept (id INT, name VARCHAR(20));
CREATE TABLE salary (id INT, emp_id INT, money DOUBLE);
INSERT INTO dept VALUES (1, 'tea');
INSERT INTO employee VALUES (1, 1, 'first');
INSERT INTO salary VALUES (1, 1, 5000), (2, 1, 250.5)`

	joins = `CREATE STREAM pay AS SELECT emp.id, emp.name, salary.money
  FROM employee emp INNER JOIN salary WITHIN 60 MINUTES ON salary.emp_id = emp.id EMIT CHANGES;
CREATE STREAM roster AS SELECT emp.id, emp.name, emp.dept_id, salary.money, dept.name
  FROM employee emp LEFT JOIN salary WITHIN 60 MINUTES ON salary.emp_id = emp.id
  LEFT JOIN dept WITHIN 60 MINUTES ON emp.dept_id = dept.id EMIT CHANGES;`
)

func showJoins(db *mysqld.Server) error {
	fmt.Printf("\nBefore the start:\n%s;\n\ncanal.instance.joins =\n%s\n", staff, joins)
	if err := db.Exec(staff); err != nil {
		return err
	}
	settings := []string{"canal.instance.snapshot=initial", `canal.instance.filter.regex=shop.PAY,shop.ROSTER`, "canal.instance.joins=" + strings.ReplaceAll(joins, "\n", " ")}
	return withServer(db, settings, func(server *rig.Server) error {
		client, err := server.Subscribe("example", "")
		if err != nil {
			return err
		}
		defer client.Close()
		fmt.Println("\nFrom the existing rows:")
		if err := printUntil(client, "MONEY=250.5 DEPT_NAME=tea"); err != nil {
			return err
		}
		live := []string{"INSERT INTO shop.employee VALUES (2, 9, 'second')", "INSERT INTO shop.salary VALUES (3, 2, 4200)"}
		return play(db, live, func() error { return printUntil(client, "END") })
	})
}

// printUntil prints changes up to a line with the given end.
func printUntil(client *rig.Client, last string) error {
	entries, err := client.Collect(func(entries []rig.Entry) bool {
		return strings.Contains(strings.Join(rig.Lines(entries...), "\n")+"\n", last+"\n")
	})
	for _, entry := range entries {
		printChange(entry)
	}
	return err
}
