package condition

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/canal-server/canal-server/internal/change"
)

// Matcher tests the rows of one table. It is for one goroutine.
// It gives change.ErrAbsent for a row whose verdict depends on a column that the image lacks.
type Matcher struct {
	root test

	row    *change.RowReader
	before bool
	// absent is a column that left a test undecided.
	absent  *column
	err     error
	scratch []byte
}

// A test is a node that is bound to a table.
type test struct {
	*node
	children []test

	// other is nil unless two columns are compared.
	subject, other *column
	key            keyFunc
	// literals are keys, in order.
	literals [][]byte
	pattern  pattern
}

// Bind fails if the table lacks a column, or has one of a type that the condition does not fit.
func (c *Condition) Bind(table *change.Table) (*Matcher, error) {
	root, err := bind(&c.root, table)
	if err != nil {
		return nil, err
	}
	return &Matcher{root: root}, nil
}

func bind(n *node, table *change.Table) (t test, err error) {
	t = test{node: n, children: make([]test, len(n.children))}
	for i := range n.children {
		if t.children[i], err = bind(&n.children[i], table); err != nil {
			return t, err
		}
	}
	if len(n.children) > 0 {
		return t, nil
	}
	if t.subject, err = findColumn(table, n.column); err != nil || n.kind == isNull {
		return t, err
	}
	first, bytewise := n.operands[0], n.binary || t.subject.domain == change.Bytes
	if first.kind == columnName {
		if t.other, err = findColumn(table, first.text); err != nil {
			return t, fmt.Errorf("%w, or put text in 'quotes'", err)
		} else if t.other.family() != t.subject.family() {
			return t, fmt.Errorf("%s cannot be compared with %s; compare each with a literal", t.subject, t.other)
		}
		bytewise = bytewise || t.other.domain == change.Bytes
	}
	caseSensitive := t.subject.CaseSensitive || t.other != nil && t.other.CaseSensitive
	if t.key, err = t.subject.keyFor(n, bytewise, caseSensitive); err != nil || t.other != nil {
		return t, err
	}
	if n.kind == like {
		t.pattern = newPattern(first.text, n.escape, t.key, bytewise)
		return t, nil
	}
	t.literals = make([][]byte, len(n.operands))
	for i := 0; i < len(n.operands) && err == nil; i++ {
		t.literals[i], err = t.subject.keyOf(n.operands[i], t.key)
	}
	slices.SortFunc(t.literals, bytes.Compare)
	return t, err
}

// Matches tests the current row's newest values: those of an insert or a delete, and the result of an update.
func (m *Matcher) Matches(row *change.RowReader) (bool, error) { return m.run(row, false) }

// Matched tests the current row as it was before an update.
func (m *Matcher) Matched(row *change.RowReader) (bool, error) { return m.run(row, true) }

func (m *Matcher) run(row *change.RowReader, before bool) (bool, error) {
	const mostKept = 4 << 10 // there may be a matcher for each of thousands of tables
	m.row, m.before, m.err = row, before, nil
	result := m.judge(&m.root)
	if cap(m.scratch) > mostKept {
		m.scratch = nil
	}
	if result == undecided && m.err == nil {
		return false, fmt.Errorf("column %s: %w", m.absent.Name, change.ErrAbsent)
	}
	return result == passed && m.err == nil, m.err
}

// Verdicts are ordered so that AND gives the least, and OR the greatest.
type verdict uint8

const (
	failed verdict = iota
	undecided
	passed
)

func (m *Matcher) judge(t *test) verdict {
	switch t.kind {
	case allOf:
		if first := m.judge(&t.children[0]); first != failed {
			return min(first, m.judge(&t.children[1]))
		}
		return failed
	case anyOf:
		if first := m.judge(&t.children[0]); first != passed {
			return max(first, m.judge(&t.children[1]))
		}
		return passed
	}
	image := m.image(t.subject)
	other := image
	if t.other != nil {
		other = m.image(t.other)
	}
	switch {
	case image == nil || other == nil:
		return undecided
	case t.kind != isNull && image.IsNull(t.subject.index), t.other != nil && other.IsNull(t.other.index):
		return failed
	case m.compare(t, image, other)&t.accepts == 0:
		return failed
	}
	return passed
}

func (m *Matcher) image(c *column) *change.Image {
	image := &m.row.Before
	if !m.before && m.row.After.Has(c.index) {
		image = &m.row.After
	}
	if !image.Has(c.index) {
		m.absent = c
		return nil
	}
	return image
}

func (m *Matcher) compare(t *test, image, other *change.Image) outcomes {
	m.scratch = m.scratch[:0]
	var found bool
	switch t.kind {
	case isNull:
		found = image.IsNull(t.subject.index)
	case in:
		_, found = slices.BinarySearchFunc(t.literals, m.keyOf(t.subject, image, t.key), bytes.Compare)
	case like:
		found = t.pattern.matches(m.keyOf(t.subject, image, t.key))
	default:
		left := m.keyOf(t.subject, image, t.key)
		if t.other != nil {
			return less << (1 + bytes.Compare(left, m.keyOf(t.other, other, t.key)))
		}
		return less << (1 + bytes.Compare(left, t.literals[0]))
	}
	if found {
		return equal
	}
	return unequal
}

func (m *Matcher) keyOf(c *column, image *change.Image, key keyFunc) []byte {
	start := len(m.scratch)
	text, err := c.appendText(m.scratch, image)
	if err != nil {
		m.err = err
		return nil
	}
	m.scratch = key(text, text[start:])
	return m.scratch[len(text):]
}
