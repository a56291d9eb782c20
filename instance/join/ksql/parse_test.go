package ksql

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const full = "-- pay\ncreate stream Pay WITH (kafka_topic='pay', VALUE_FORMAT='avro', PARTITIONS=3, replicas='1') as\r\n" +
	"select emp.id, name who, s.*, `Odd``Name` AS \"x\" /* all */ from hr.employee emp\n" +
	"inner join salary AS s within 60 minutes on s.emp_id = emp.id\n" +
	"LEFT OUTER JOIN 部门 WITHIN (1 SECOND, 2 DAYS) GRACE PERIOD 0 HOURS ON (dept_id = 部门.id) EMIT CHANGES;;"

func TestParse(t *testing.T) {
	want := []Stream{{
		Name: "PAY", Topic: "pay", Format: "AVRO", Partitions: 3, Replicas: 1,
		Items:   []Item{{Column: Column{"EMP", "ID"}}, {Column: Column{"", "NAME"}, As: "WHO"}, {Column: Column{"S", ""}, All: true}, {Column: Column{"", "Odd`Name"}, As: "x"}},
		Sources: []Source{{"HR", "EMPLOYEE", "EMP"}, {"", "SALARY", "S"}, {"", "部门", "部门"}},
		Joins: []Join{
			{Before: time.Hour, After: time.Hour, On: [2]Column{{"S", "EMP_ID"}, {"EMP", "ID"}}},
			{Left: true, Before: time.Second, After: 48 * time.Hour, HasGrace: true, On: [2]Column{{"", "DEPT_ID"}, {"部门", "ID"}}},
		},
	}}
	got, err := Parse(full)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestRefusals(t *testing.T) {
	const head, on = "CREATE STREAM s AS SELECT ", " WITHIN 1 HOUR ON a.k = b.k"
	for text, complaint := range map[string]string{
		head + "* FROM a":                                      "at the end: expected JOIN",
		head + "* FROM a JOIN b ON a.k = b.k":                  "expected WITHIN",
		head + "* FROM a FULL JOIN b" + on:                     "export flink",
		head + "* FROM a JOIN b" + on + " WHERE a.k > 1":       `at "WHERE a.k > 1"`,
		head + "* FROM a JOIN b" + on + " AND a.j = b.j":       `at "AND a.j`,
		head + "count(*) FROM a JOIN b" + on:                   "expected FROM",
		head + "* FROM a JOIN a" + on:                          "two sources called A",
		head + "* FROM a JOIN b WITHIN 9999 DAYS ON a.k = b.k": "ten years",
		head + "* FROM a JOIN b WITHIN 1 WEEK ON a.k = b.k":    "HOURS or DAYS",
		"CREATE TABLE t AS SELECT 1":                           "expected CREATE STREAM",
		"CREATE STREAM s WITH (VALUE_FORMAT='protobuf')":       "choose AVRO or JSON",
		"CREATE STREAM s WITH (KAFKA_TOPIC='a b')":             "use letters",
		"CREATE STREAM s WITH (TIMESTAMP='t')":                 "expected KAFKA_TOPIC",
		strings.Repeat(head+"* FROM a JOIN b"+on+";", 2):       "two streams are called S",
	} {
		if _, err := Parse(text); !strings.Contains(fmt.Sprint(err), complaint) {
			t.Errorf("%s: got %v, want %q", text, err, complaint)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(full)
	f.Fuzz(func(t *testing.T, text string) {
		streams, err := Parse(text)
		for _, s := range streams {
			if err == nil && (len(s.Joins) == 0 || len(s.Sources) != len(s.Joins)+1 || len(s.Items) == 0) {
				t.Errorf("accepted %+v", s)
			}
		}
	})
}
