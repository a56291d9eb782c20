// Package verify has the checks that tests of every kind make.
package verify

import (
	"errors"
	"testing"
	"time"
)

// NoError ends the test if there is one.
func NoError(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Within tries until there is no error. It ends the test with the last one once patience has passed.
func Within(tb testing.TB, patience time.Duration, try func() error) {
	tb.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			tb.Fatalf("after %s: %v", patience, err)
		}
	}
}

// Eventually returns a Within for conditions, each of which is described by what.
func Eventually(patience time.Duration) func(tb testing.TB, what string, holds func() bool) {
	return func(tb testing.TB, what string, holds func() bool) {
		tb.Helper()
		Within(tb, patience, func() error {
			if !holds() {
				return errors.New("still waiting: " + what)
			}
			return nil
		})
	}
}
