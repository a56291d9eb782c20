// Package faults breaks real servers, clients and links at random while rows and DDL are written,
// and checks that every consumer still gets every row, in order, under the right column names.
//
// A row proves itself. Rows are numbered from 1 in commit order, each says how many columns it has,
// and the columns that DDL adds, moves, renames and drops each hold their own name.
package faults

import (
	"errors"
	"fmt"
	"strconv"
	"sync"
)

// The columns that DDL leaves alone.
const (
	numberColumn  = "number"
	widthColumn   = "width"
	paddingColumn = "padding"
)

// Row holds values by column name.
type Row map[string]string

// label is the value of any other column.
func label(column string, number int) string { return fmt.Sprintf("%s@%d", column, number) }

// The ways in which a stream can be wrong.
var (
	ErrLoss    = errors.New("rows are lost")
	ErrOrder   = errors.New("rows are out of order")
	ErrColumns = errors.New("a row has the wrong columns")
)

// Checker follows one consumer's stream. That may go back at any time, but must then replay all from there.
type Checker struct {
	mu                      sync.Mutex
	last, highest, received int
	fault                   error
}

// Add takes the next rows.
func (c *Checker) Add(rows ...Row) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, row := range rows {
		if c.fault == nil {
			c.fault = c.add(row)
		}
	}
}

func (c *Checker) add(row Row) error {
	number, err := strconv.Atoi(row[numberColumn])
	if err != nil || row[widthColumn] != strconv.Itoa(len(row)) {
		return fmt.Errorf("%w: %.20q", ErrColumns, row)
	}
	for column, value := range row {
		if column != numberColumn && column != widthColumn && column != paddingColumn && value != label(column, number) {
			return fmt.Errorf("%w: %.20q", ErrColumns, row)
		}
	}
	switch {
	case number > c.highest+1:
		return fmt.Errorf("%w, or late: %d came before %d", ErrLoss, number, c.highest+1)
	case number > c.last+1:
		return fmt.Errorf("%w: %d came after %d", ErrOrder, number, c.last)
	}
	c.last, c.highest, c.received = number, max(c.highest, number), c.received+1
	return nil
}

// Fault returns the first thing that was wrong.
func (c *Checker) Fault() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.fault
}

// Reached fails unless the stream is sound and has come as far as a row.
func (c *Checker) Reached(number int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fault == nil && c.last < number {
		return fmt.Errorf("%w, or late: the stream ends at %d, not %d", ErrLoss, c.last, number)
	}
	return c.fault
}

// Repeats counts the rows that came again.
func (c *Checker) Repeats() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.received - c.highest
}
