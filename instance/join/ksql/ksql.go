// Package ksql reads the one kind of ksqlDB statement that we run: a stream made by windowed equi-joins.
// Names are as ksqlDB holds them: in upper case, unless they were quoted.
package ksql

import "time"

// Stream is a CREATE STREAM ... AS SELECT statement.
type Stream struct {
	Name string
	// Topic, Format, Partitions and Replicas are from the WITH clause, and zero where that is silent.
	Topic, Format        string
	Partitions, Replicas int

	Items   []Item
	Sources []Source
	// Joins[i] joins Sources[i+1] to all before it.
	Joins []Join
}

// Source is a table. Its Alias is its name, unless it is given one.
type Source struct{ Schema, Table, Alias string }

// Column is a reference. Alias is empty where it is not qualified.
type Column struct{ Alias, Name string }

func (c Column) String() string {
	if c.Alias == "" {
		return c.Name
	}
	return c.Alias + "." + c.Name
}

// Item is an element of the select list. With All it is * or alias.*.
type Item struct {
	Column
	All bool
	As  string
}

// Join is one JOIN clause.
type Join struct {
	Left bool
	// A right row matches from Before a left row's time until After it.
	Before, After time.Duration
	// Grace counts only if HasGrace.
	Grace    time.Duration
	HasGrace bool
	// On holds the two sides of the equality, as they were written.
	On [2]Column
}

// Lateness is the grace period, or the one that ksqlDB takes where none is given.
func (j Join) Lateness() time.Duration {
	if j.HasGrace {
		return j.Grace
	}
	return max(24*time.Hour-2*j.Before, 0)
}
