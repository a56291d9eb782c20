package join

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/instance/join/ksql"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// Catalog describes the tables that joins may read, as they are now.
type Catalog interface {
	Tables() ([]change.TableName, error)
	// Columns gives each a layout.
	Columns(change.TableName) ([]change.Column, error)
}

// Plan is a statement with its names resolved. As in ksqlDB, that happens once, so later DDL renames no result. Its JSON form is stored.
type Plan struct {
	Inputs []Input `json:"inputs"`
	// On holds, for each join, the column of the earlier inputs and that of the new one.
	On      [][2]Ref `json:"on"`
	Outputs []Output `json:"outputs"`
	// Keyed is set if the first output is the column of the last join.
	Keyed bool `json:"keyed"`
}

// Input is a table and those of its columns that are used.
type Input struct {
	change.TableName
	Columns []change.Column `json:"columns"`
}

// Ref is one of an input's Columns.
type Ref struct {
	Input  int `json:"input"`
	Column int `json:"column"`
}

// Output is a column of the result.
type Output struct {
	Ref
	Name string `json:"name"`
}

// Column returns the column that a reference names.
func (p *Plan) Column(ref Ref) change.Column { return p.Inputs[ref.Input].Columns[ref.Column] }

type planner struct {
	Plan
	statement ksql.Stream
	// all holds every column of each input that is not withheld.
	all [][]change.Column
}

// NewPlan resolves a statement's names.
func NewPlan(statement ksql.Stream, catalog Catalog) (*Plan, error) {
	p := &planner{statement: statement}
	for _, step := range []func() error{func() error { return p.findInputs(catalog) }, p.findKeys, p.findOutputs} {
		if err := step(); err != nil {
			return nil, fmt.Errorf("stream %s: %w", statement.Name, err)
		}
	}
	p.putKeyFirst()
	return &p.Plan, nil
}

func (p *planner) findInputs(catalog Catalog) error {
	tables, err := catalog.Tables()
	if err != nil {
		return err
	}
	for _, source := range p.statement.Sources {
		found := slices.DeleteFunc(slices.Clone(tables), func(t change.TableName) bool {
			return !strings.EqualFold(t.Table, source.Table) || !strings.EqualFold(t.Schema, cmp.Or(source.Schema, t.Schema))
		})
		switch {
		case len(found) == 0:
			return fmt.Errorf("there is no table %s that the account can see and the black list allows; create it, or correct the name", source.Table)
		case len(found) > 1:
			return fmt.Errorf("%s may be %s.%s or %s.%s; write its schema too", source.Table, found[0].Schema, found[0].Table, found[1].Schema, found[1].Table)
		}
		columns, err := catalog.Columns(found[0])
		if err != nil {
			return err
		}
		p.Inputs = append(p.Inputs, Input{TableName: found[0]})
		p.all = append(p.all, slices.DeleteFunc(slices.Clone(columns), func(c change.Column) bool { return c.Withheld }))
	}
	return nil
}

func indexOf(columns []change.Column, name string) int {
	return slices.IndexFunc(columns, func(c change.Column) bool { return strings.EqualFold(c.Name, name) })
}

// inputsWith lists the inputs that fit a reference. An empty alias or name fits all.
func (p *planner) inputsWith(c ksql.Column) (inputs []int) {
	for i, source := range p.statement.Sources {
		if strings.EqualFold(cmp.Or(c.Alias, source.Alias), source.Alias) && (c.Name == "" || indexOf(p.all[i], c.Name) >= 0) {
			inputs = append(inputs, i)
		}
	}
	return inputs
}

func (p *planner) use(input int, name string) Ref {
	used := &p.Inputs[input].Columns
	if indexOf(*used, name) < 0 {
		*used = append(*used, p.all[input][indexOf(p.all[input], name)])
	}
	return Ref{input, indexOf(*used, name)}
}

func (p *planner) resolve(c ksql.Column) (Ref, error) {
	switch inputs := p.inputsWith(c); len(inputs) {
	case 0:
		return Ref{}, fmt.Errorf("there is no column %s, or a field filter hides it; correct the name", c)
	case 1:
		return p.use(inputs[0], c.Name), nil
	}
	return Ref{}, fmt.Errorf("several sources have a column %s; write its source's alias before it", c)
}

func (p *planner) findKeys() error {
	for i, j := range p.statement.Joins {
		var on [2]Ref
		for side, column := range j.On {
			var err error
			if on[side], err = p.resolve(column); err != nil {
				return err
			}
		}
		if on[0].Input > on[1].Input {
			on[0], on[1] = on[1], on[0]
		}
		if on[0].Input > i || on[1].Input != i+1 {
			return fmt.Errorf("ON %s = %s must compare a column of %s with one of a source before it", j.On[0], j.On[1], p.statement.Sources[i+1].Alias)
		}
		if a, b := p.Column(on[0]), p.Column(on[1]); keyClass(a) != keyClass(b) {
			return fmt.Errorf("ON %s = %s compares %s with %s; join columns of one type", j.On[0], j.On[1], a.Declared, b.Declared)
		}
		p.On = append(p.On, on)
	}
	return nil
}

// keyClass is the same for two columns whose equal values have the same text.
func keyClass(c change.Column) string {
	switch {
	case change.IsInteger(c.Type):
		return "integer"
	case model.IsText(c.Type):
		return "text"
	case change.IsBinary(c.Type):
		return "bytes"
	case c.Type == "enum" || c.Type == "set":
		return c.Declared
	}
	return fmt.Sprint(c.Type, c.Scale)
}

func (p *planner) findOutputs() error {
	for _, item := range p.statement.Items {
		if err := p.addOutputs(item); err != nil {
			return err
		}
	}
	for i, output := range p.Outputs {
		if slices.ContainsFunc(p.Outputs[:i], func(earlier Output) bool { return strings.EqualFold(earlier.Name, output.Name) }) {
			return fmt.Errorf("two columns of the result are called %s; rename one with AS", output.Name)
		}
	}
	return nil
}

func (p *planner) addOutputs(item ksql.Item) error {
	qualified := func(ref Ref) string {
		return p.statement.Sources[ref.Input].Alias + "_" + strings.ToUpper(p.Column(ref).Name)
	}
	if item.All {
		inputs := p.inputsWith(item.Column)
		for _, input := range inputs {
			for _, c := range p.all[input] {
				ref := p.use(input, c.Name)
				p.Outputs = append(p.Outputs, Output{ref, qualified(ref)})
			}
		}
		if len(inputs) == 0 {
			return fmt.Errorf("no source is called %s; use its alias", item.Alias)
		}
		return nil
	}
	ref, err := p.resolve(item.Column)
	if err != nil {
		return err
	}
	name := item.Name
	if len(p.inputsWith(ksql.Column{Name: name})) > 1 {
		name = qualified(ref)
	}
	p.Outputs = append(p.Outputs, Output{ref, cmp.Or(item.As, name)})
	return nil
}

// putKeyFirst takes, of the selected columns that equal the last join's, the one whose source comes first.
func (p *planner) putKeyFirst() {
	equal := p.On[len(p.On)-1][:2:2]
	for _, on := range slices.Backward(p.On) {
		if slices.Contains(equal, on[0]) || slices.Contains(equal, on[1]) {
			equal = append(equal, on[:]...)
		}
	}
	key := -1
	for i, output := range p.Outputs {
		if slices.Contains(equal, output.Ref) && (key < 0 || output.Input < p.Outputs[key].Input) {
			key = i
		}
	}
	if p.Keyed = key >= 0; p.Keyed {
		p.Outputs = slices.Concat(p.Outputs[key:key+1], p.Outputs[:key], p.Outputs[key+1:])
	}
}
