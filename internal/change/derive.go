package change

import "cmp"

// derived is a list of what formats have prepared for a table.
type derived struct {
	value any
	next  *derived
}

// Derive returns the table's T, which it builds at first use. A format keeps its constant bytes this way:
// all its encoders share them, and they are freed with the table.
func Derive[T any](t *Table, build func(*Table) *T) *T {
	return DeriveFor(t, struct{}{}, func(t *Table, _ struct{}) *T { return build(t) })
}

// DeriveFromColumns is Derive for a T that does not depend on the table's names, so that twins share it.
func DeriveFromColumns[T any](t *Table, build func(*Table) *T) *T {
	return Derive(cmp.Or(t.original, t), build)
}

type variant[T any, O comparable] struct {
	options O
	value   *T
}

// DeriveFor is Derive for a T that also depends on options.
func DeriveFor[T any, O comparable](t *Table, options O, build func(*Table, O) *T) *T {
	for {
		first := t.derived.Load()
		for d := first; d != nil; d = d.next {
			if v, ok := d.value.(*variant[T, O]); ok && v.options == options {
				return v.value
			}
		}
		t.derived.CompareAndSwap(first, &derived{&variant[T, O]{options, build(t, options)}, first})
	}
}
