package change

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
)

// ErrNoDocument marks a partial JSON update whose row does not hold the document that it changes.
var ErrNoDocument = Haltf("the binlog has only the changes to this JSON document, and not the document")

var errDiff = fmt.Errorf("%w: a partial JSON update does not fit its document", ErrMalformed)

// The operations of a partial JSON update.
const (
	diffReplace = iota
	diffInsert
	diffRemove
)

// appendPatched appends the document in column i of before, as it is after the diffs.
func appendPatched(dst []byte, before *Image, i int, diffs []byte) ([]byte, error) {
	if before.cells[i].state != stored {
		return dst, fmt.Errorf("%w; set binlog_row_image=FULL or binlog_row_value_options='' on the source, "+
			"and pass the rows already logged by withholding the column with canal.instance.filter.black.field", ErrNoDocument)
	}
	w := jsonWriter{text: dst, budget: len(before.raw(i)) + len(diffs)}
	root := jsonNode{value: jsonRoot(before.raw(i))}
	for len(diffs) > 0 {
		d, rest, ok := cutDiff(diffs)
		if !ok || !w.apply(&root, d) {
			return dst, errDiff
		}
		diffs = rest
	}
	w.node(&root)
	return w.result()
}

type jsonDiff struct {
	operation byte
	path      []pathLeg
	value     jsonValue
}

func cutDiff(diffs []byte) (d jsonDiff, rest []byte, ok bool) {
	d.operation = diffs[0]
	path, rest, ok := cutPackedBytes(diffs[1:])
	if !ok || d.operation > diffRemove {
		return d, nil, false
	}
	if d.path, ok = parsePath(path); !ok || d.operation == diffRemove {
		return d, rest, ok
	}
	value, rest, ok := cutPackedBytes(rest)
	d.value = jsonRoot(value)
	return d, rest, ok
}

func cutPackedBytes(b []byte) (value, rest []byte, ok bool) {
	length, rest, ok := cutPacked(b)
	value, rest, fits := cut(rest, length)
	return value, rest, ok && fits
}

// A jsonNode is a value under edit. Only containers on the path of a diff are taken apart.
type jsonNode struct {
	key      []byte
	value    jsonValue
	expanded bool
	children []jsonNode
}

func (w *jsonWriter) expand(n *jsonNode) bool {
	if n.expanded || !n.value.isContainer() {
		return n.expanded
	}
	var c jsonContainer
	ok := c.open(n.value)
	if !w.check(ok, c.count) {
		return false
	}
	n.expanded, n.children = true, make([]jsonNode, c.count)
	for i := range n.children {
		child := &n.children[i]
		if n.value.isObject() {
			child.key, ok = c.key(i)
		}
		value, found := c.value(i)
		child.value = value
		w.check(ok && found, len(child.key))
	}
	return !w.failed
}

// locate gives the place among n's children that leg names, and whether a child is there.
func (n *jsonNode) locate(leg pathLeg) (at int, found bool) {
	if leg.isKey {
		// The server keeps keys ordered by length, then by their bytes.
		return slices.BinarySearchFunc(n.children, leg.key, func(child jsonNode, key []byte) int {
			return cmp.Or(cmp.Compare(len(child.key), len(key)), bytes.Compare(child.key, key))
		})
	}
	at = leg.index
	if leg.fromEnd {
		at = len(n.children) - 1 - leg.index
	}
	return min(max(at, 0), len(n.children)), at >= 0 && at < len(n.children)
}

// apply reports whether the diff fits the document.
func (w *jsonWriter) apply(n *jsonNode, d jsonDiff) bool {
	for i, leg := range d.path {
		if !w.expand(n) || leg.isKey != n.value.isObject() {
			return false
		}
		at, found := n.locate(leg)
		switch last := i == len(d.path)-1; {
		case last && d.operation == diffInsert && (!found || !leg.isKey):
			n.children = slices.Insert(n.children, at, jsonNode{key: leg.key, value: d.value})
			return true
		case !found:
			return false
		case last && d.operation == diffRemove:
			n.children = slices.Delete(n.children, at, at+1)
			return true
		}
		n = &n.children[at]
	}
	*n = jsonNode{key: n.key, value: d.value}
	return d.operation == diffReplace
}

func (w *jsonWriter) node(n *jsonNode) {
	if !n.expanded {
		w.value(n.value)
		return
	}
	w.open(n.value.isObject())
	for i := 0; i < len(n.children) && !w.failed; i++ {
		w.member(i, n.value.isObject(), n.children[i].key)
		w.node(&n.children[i])
	}
	w.close(n.value.isObject())
}
