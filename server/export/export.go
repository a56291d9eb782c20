// Package export writes the SQL with which Flink or ksqlDB reads a destination's topics and runs its joins.
// It prints no secret, and every name and text that it writes is quoted.
package export

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/instance/join"
	"github.com/canal-server/canal-server/instance/join/ksql"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/debezium"
	"github.com/canal-server/canal-server/protocol/jdbc"
)

// Destination is what an engine must know of one.
type Destination struct {
	// Format is a value of canal.mq.format.
	Format string
	Kafka  Kafka
	// Types and Registry, an address, are for Avro.
	Types    jdbc.Options
	Registry string
	Debezium debezium.Options
	// Statements is set if a table's topic may hold DDL too, and Bootstraps if it will hold Maxwell's bootstrap records.
	Statements, Bootstraps bool
	// CommitTime is set if a record's timestamp is the time by which we join its rows.
	CommitTime bool

	// Catalog has the tables that are delivered or joined. Topic gives none for one that is only joined.
	Catalog join.Catalog
	Topic   func(change.TableName) (string, error)
	Joins   []ksql.Stream
}

// Kafka says how to reach the brokers. Mechanism is that of SASL, if there is a login.
type Kafka struct {
	Brokers   []string
	TLS       bool
	Mechanism string
}

// An Engine writes a script in its own dialect.
type Engine func(*script) error

// Engines are by the name that users give.
var Engines = map[string]Engine{"flink": writeFlink, "ksql": writeKSQL}

// Write returns the script for a destination, or says what to change so that the engine can read it.
func (write Engine) Write(d Destination) (string, error) {
	if formats[d.Format] == nil {
		return "", fmt.Errorf("the engine cannot read the format %s; set canal.mq.format to one of %s", d.Format, strings.Join(slices.Sorted(maps.Keys(formats)), ", "))
	}
	s := &script{Destination: d, format: formats[d.Format](d), taken: map[string]bool{}}
	for _, step := range []func(*script) error{(*script).findTables, (*script).planJoins, (*script).nameTables, write} {
		if err := step(s); err != nil {
			return "", err
		}
	}
	return strings.TrimSpace(s.text.String()) + "\n", nil
}

type script struct {
	Destination
	format *format
	tables []*table
	joins  []plannedJoin
	// taken has the names that the script defines, in upper case.
	taken map[string]bool
	text  strings.Builder
}

type table struct {
	change.TableName
	// name is the table's in the script.
	name, topic string
	columns     []change.Column
	// key is empty unless all of the primary key is delivered.
	key []change.Column
}

type plannedJoin struct {
	ksql.Stream
	*join.Plan
	inputs []*table
}

func (s *script) findTables() error {
	names, err := s.Catalog.Tables()
	if err != nil {
		return err
	}
	slices.SortFunc(names, func(a, b change.TableName) int { return strings.Compare(a.Schema+"."+a.Table, b.Schema+"."+b.Table) })
	inTopic := map[string]*table{}
	for _, name := range names {
		t := &table{TableName: name}
		if t.topic, err = s.Topic(name); err != nil {
			return err
		} else if t.topic == "" {
			continue
		}
		if other := inTopic[t.topic]; other != nil && !s.format.sharesTopics {
			return fmt.Errorf("%s.%s and %s.%s share topic %s, and the engine cannot tell them apart in this format; set canal.mq.topic=${database}.${table}",
				other.Schema, other.Table, t.Schema, t.Table, t.topic)
		}
		if err := t.describe(s.Catalog); err != nil {
			return err
		}
		if err := s.format.checkAll(t); err != nil {
			return err
		}
		s.format.rename(t.columns)
		s.format.rename(t.key)
		if inTopic[t.topic] = t; len(t.columns) > 0 {
			s.tables = append(s.tables, t)
		}
	}
	if len(s.tables) == 0 {
		return errors.New("no table is delivered; correct canal.instance.filter.regex, or GRANT SELECT on the tables")
	}
	return nil
}

func (t *table) describe(catalog join.Catalog) error {
	all, err := catalog.Columns(t.TableName)
	withheld := func(c change.Column) bool { return c.Withheld }
	t.columns = slices.DeleteFunc(slices.Clone(all), withheld)
	if key := slices.DeleteFunc(slices.Clone(all), func(c change.Column) bool { return !c.Key }); !slices.ContainsFunc(key, withheld) {
		t.key = slices.SortedStableFunc(slices.Values(key), func(a, b change.Column) int { return int(a.KeyPlace) - int(b.KeyPlace) })
	}
	return err
}

func (s *script) planJoins() (err error) {
	for _, stream := range s.Joins {
		if !s.CommitTime {
			return fmt.Errorf("stream %s joins rows by the time of their commit, which the records do not carry; set canal.mq.recordTime=commit", stream.Name)
		}
		j := plannedJoin{Stream: stream}
		if j.Plan, err = join.NewPlan(stream, s.Catalog); err != nil {
			return err
		}
		for _, input := range j.Inputs {
			i := slices.IndexFunc(s.tables, func(t *table) bool { return t.TableName == input.TableName })
			if i < 0 {
				return fmt.Errorf("stream %s reads %s.%s, which goes to no topic; add it to canal.instance.filter.regex", stream.Name, input.Schema, input.Table)
			}
			s.format.rename(input.Columns)
			j.inputs = append(j.inputs, s.tables[i])
		}
		j.Name = s.claim(j.Name)
		s.joins = append(s.joins, j)
	}
	return nil
}

// nameTables puts the schema before a name only where two schemas have it.
func (s *script) nameTables() error {
	uses := map[string]int{}
	for _, t := range s.tables {
		uses[strings.ToUpper(t.Table)]++
	}
	for _, t := range s.tables {
		if t.name = t.Table; uses[strings.ToUpper(t.Table)] > 1 {
			t.name = t.Schema + "_" + t.Table
		}
		t.name = s.claim(t.name)
	}
	return nil
}

var notInName = regexp.MustCompile(`[^\pL\pN_]`)

// claim returns a name like the one that is wanted, which the script has not used.
func (s *script) claim(wanted string) string {
	wanted = notInName.ReplaceAllString(wanted, "_")
	name := wanted
	for n := 2; s.taken[strings.ToUpper(name)]; n++ {
		name = fmt.Sprint(wanted, "_", n)
	}
	s.taken[strings.ToUpper(name)] = true
	return name
}

func (s *script) printf(format string, args ...any) { fmt.Fprintf(&s.text, format, args...) }

// Both engines quote alike, and neither has escapes with a backslash.
func quoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func quoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// eachOnLine is what separates the items of a long list.
const eachOnLine = ",\n  "

func list[T any](items []T, separator string, write func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = write(item)
	}
	return strings.Join(texts, separator)
}

// column is a qualified reference, with its name spelt by an engine's rule.
func (j plannedJoin) column(ref join.Ref, quote func(string) string) string {
	return quote(j.Sources[ref.Input].Alias) + "." + quote(j.Column(ref).Name)
}

func (j plannedJoin) selectList(quote func(string) string) string {
	return list(j.Outputs, eachOnLine, func(o join.Output) string { return j.column(o.Ref, quote) + " AS " + quote(o.Name) })
}

func joinKind(clause ksql.Join) string {
	if clause.Left {
		return "LEFT JOIN"
	}
	return "INNER JOIN"
}
