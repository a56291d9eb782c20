package join

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/instance/join/ksql"
	"github.com/canal-server/canal-server/internal/change"
)

// eventSize is the bytes of results after which another event begins.
const eventSize = 32 << 10

// stream runs one statement: it turns rows into records, passes them through its steps, and turns what comes out into rows.
type stream struct {
	*Joins
	*storedPlan
	description change.Stream
	name        string
	inputs      []input
	steps       []*step
	// outputCells has the cell of a whole record for each output.
	outputCells []int

	// results are by the shapes of a record's inputs.
	results map[string]*change.Table
	cause   *change.Event
	emit    Emit
	pending change.Event
	count   int

	cells, values [][]byte
	shapes        []byte
}

// input says what the cells of one input's record hold.
type input struct {
	// firstCell is its place in a whole record; keys and outputs are its columns in the plan.
	firstCell     int
	keys, outputs []int

	// table is the definition that was last seen, and places has where each of the plan's columns is in that.
	table  *change.Table
	places []int
	shape  []byte
}

func (in *input) cellCount() int { return 1 + len(in.keys) + len(in.outputs) }

func newStream(j *Joins, statement ksql.Stream, plan *storedPlan) *stream {
	s := &stream{
		Joins: j, storedPlan: plan, name: statement.Name, inputs: make([]input, len(plan.Inputs)), results: map[string]*change.Table{},
		description: Describe(statement, &plan.Plan),
	}
	for _, on := range plan.On {
		for _, ref := range on {
			s.inputs[ref.Input].keys = append(s.inputs[ref.Input].keys, ref.Column)
		}
	}
	for _, output := range plan.Outputs {
		s.inputs[output.Input].outputs = append(s.inputs[output.Input].outputs, output.Column)
	}
	for i := 1; i < len(s.inputs); i++ {
		s.inputs[i].firstCell = s.inputs[i-1].firstCell + s.inputs[i-1].cellCount()
	}
	for _, output := range plan.Outputs {
		in := &s.inputs[output.Input]
		s.outputCells = append(s.outputCells, in.firstCell+1+len(in.keys)+slices.Index(in.outputs, output.Column))
	}
	for i, on := range plan.On {
		step := newStep(j.store, statement.Joins[i], plan.FirstShelf+uint32(i*shelvesOfStep))
		earlier, added := &s.inputs[on[left].Input], &s.inputs[i+1]
		step.sides[left].key = earlier.firstCell + 1 + slices.Index(earlier.keys, on[left].Column)
		step.sides[right].key = 1 + slices.Index(added.keys, on[right].Column)
		if step.padding, step.out = added.cellCount(), s.addResult; i > 0 {
			s.steps[i-1].out = func(joined record, time int64) error { return step.add(left, joined, time) }
		}
		s.steps = append(s.steps, step)
	}
	return s
}

// Describe says where a statement's results go.
func Describe(statement ksql.Stream, plan *Plan) change.Stream {
	return change.Stream{
		Keyed: plan.Keyed, Topic: cmp.Or(statement.Topic, statement.Name), Format: statement.Format,
		Partitions: statement.Partitions, Replicas: statement.Replicas,
	}
}

func (in Input) is(schema, table string) bool {
	return strings.EqualFold(in.Table, table) && strings.EqualFold(in.Schema, schema)
}

func (s *stream) add(ev *change.Event, emit Emit) (err error) {
	s.cause, s.emit = ev, emit
	for i, in := range s.Inputs {
		if err == nil && in.is(ev.Table.Schema, ev.Table.Name) {
			err = s.addRows(i, ev)
		}
	}
	if err == nil {
		err = s.flush()
	}
	s.cause, s.emit, s.pending, s.count = nil, nil, change.Event{}, 0
	return err
}

func (s *stream) addRows(number int, ev *change.Event) (err error) {
	step, side := s.steps[max(number-1, 0)], min(number, right)
	if err := s.locate(number, ev.Table); err != nil {
		return err
	}
	for s.rows.Open(ev); err == nil && s.rows.Next(); {
		if err = s.readRecord(&s.inputs[number]); err != nil {
			err = ev.Undeliverable(err)
		} else {
			err = step.add(side, s.record, ev.Committed)
		}
	}
	if closeErr := s.rows.Close(); closeErr != nil && err == nil {
		err = ev.Undeliverable(closeErr)
	}
	for _, step := range s.steps {
		err = cmp.Or(err, step.pause())
	}
	return err
}

// locate finds the plan's columns in a definition, and gives a number to the way that it stores them.
func (s *stream) locate(number int, table *change.Table) error {
	in := &s.inputs[number]
	if in.table == table {
		return nil
	}
	in.table, in.places = nil, in.places[:0]
	var shape []change.Column
	for i, planned := range s.Inputs[number].Columns {
		place := indexOf(table.Columns, planned.Name)
		if place < 0 || table.Columns[place].Withheld {
			return change.Haltf("stream %s uses column %s, which %s.%s does not deliver at this place; correct canal.instance.joins", s.name, planned.Name, table.Schema, table.Name)
		}
		in.places, shape = append(in.places, place), append(shape, table.Standalone(place))
		if slices.Contains(in.keys, i) && keyClass(shape[i]) != keyClass(planned) {
			return change.Haltf("stream %s joins on column %s of %s.%s, which is %s at this place and was %s when the stream began; rename the stream to start it afresh",
				s.name, planned.Name, table.Schema, table.Name, shape[i].Declared, planned.Declared)
		}
	}
	known := slices.IndexFunc(s.Shapes, func(other []change.Column) bool { return slices.Equal(other, shape) })
	if known < 0 {
		known, s.Shapes = len(s.Shapes), append(s.Shapes, shape)
		if err := s.savePlans(); err != nil {
			return err
		}
	}
	in.table, in.shape = table, binary.AppendUvarint(nil, uint64(known))
	return nil
}

func (s *stream) readRecord(in *input) (err error) {
	s.record = s.record[:0].with(in.shape)
	for n := range in.cellCount() - 1 {
		var column int
		write := (*change.Image).AppendText
		if n < len(in.keys) {
			column = in.places[in.keys[n]]
		} else {
			column, write = in.places[in.outputs[n-len(in.keys)]], (*change.Image).AppendStandalone
		}
		switch image := s.rows.Latest(column); {
		case image == nil:
			return fmt.Errorf("stream %s needs column %s, which the binlog leaves out; set binlog_row_image=FULL", s.name, in.table.Columns[column].Name)
		case image.IsNull(column):
			s.record = s.record.withNulls(1)
		default:
			if s.scratch, err = write(image, s.scratch[:0], column); err != nil {
				return err
			}
			s.record = s.record.with(s.scratch)
		}
	}
	return nil
}

func (s *stream) addResult(joined record, time int64) error {
	s.cells, s.values, s.shapes = joined.appendCells(s.cells[:0]), s.values[:0], s.shapes[:0]
	for i := range s.inputs {
		s.shapes = record(s.shapes).with(s.cells[s.inputs[i].firstCell])
	}
	table, err := s.result()
	if err == nil && (table != s.pending.Table || time != s.pending.Committed || len(s.pending.Rows) >= eventSize) {
		err = s.flush()
		rows := table.AppendInsertHead(s.pending.Rows[:0])
		s.pending = *s.cause
		s.pending.Kind, s.pending.PartialJSON, s.pending.Part, s.pending.Resume = change.Insert, false, nil, nil
		s.pending.Table, s.pending.Rows, s.pending.Time, s.pending.Committed = table, rows, uint32(time/1000), time
	}
	for _, cell := range s.outputCells {
		s.values = append(s.values, s.cells[cell])
	}
	s.pending.Rows, s.count = change.AppendStored(s.pending.Rows, s.values), s.count+1
	return err
}

func (s *stream) flush() error {
	if s.count == 0 {
		return nil
	}
	event, count := s.pending, s.count
	event.Rows, s.count = s.slab.Keep(event.Rows), 0
	return s.emit(&event, count)
}

// result returns the definition for the current shapes. An input without a match has the columns of the plan.
func (s *stream) result() (table *change.Table, err error) {
	if table = s.results[string(s.shapes)]; table != nil {
		return table, nil
	}
	columns := make([]change.Column, len(s.Outputs))
	for i, output := range s.Outputs {
		c := s.Column(output.Ref)
		if shape, n := binary.Uvarint(s.cells[s.inputs[output.Input].firstCell]); n > 0 {
			c = s.Shapes[shape][output.Column]
		}
		columns[i] = output.Of(c)
	}
	if table, err = change.NewTable(s.Inputs[0].Schema, s.name, columns, s.options.Zone); err == nil {
		table.Stream, s.results[string(s.shapes)] = &s.description, table
	}
	return table, err
}

// Of returns an input's column as the result has it.
func (o Output) Of(c change.Column) change.Column {
	c.Name, c.Nullable, c.Key, c.KeyPlace = o.Name, true, false, 0
	return c
}
