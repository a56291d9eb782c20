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
func IsHalt(err error) bool { return errors.As(err, new(haltError)) }
