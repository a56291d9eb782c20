package change

import (
	"errors"
	"fmt"
)

type haltError struct{ error }

func (h haltError) Unwrap() error { return h.error }

// Haltf makes an error that no retry can heal. A stream that meets one stops there; it never skips.
func Haltf(format string, args ...any) error { return haltError{fmt.Errorf(format, args...)} }

// IsHalt reports whether err came from Haltf.
func IsHalt(err error) bool {
	_, found := errors.AsType[haltError](err)
	return found
}

type placedError struct {
	error
	at Position
}

func (p placedError) Unwrap() error { return p.error }

// HaltedBy notes on a halt which event caused it, so that an operator can skip its transaction. It leaves other errors alone.
func HaltedBy(event Position, err error) error {
	if !IsHalt(err) || Culprit(err).File != "" {
		return err
	}
	return placedError{err, event}
}

// Culprit returns the position given to HaltedBy, or zero.
func Culprit(err error) Position {
	placed, _ := errors.AsType[placedError](err)
	return placed.at
}
