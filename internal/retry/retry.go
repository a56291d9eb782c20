// Package retry spaces out the attempts at something that may heal by itself.
package retry

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	shortest = 100 * time.Millisecond
	longest  = 10 * time.Second
	// lasting is the length of an attempt that has worked for a while, or has been a pause in itself.
	lasting = time.Second
)

// While calls attempt until it returns false or ctx ends. The pauses grow while attempts end quickly.
func While(ctx context.Context, attempt func() (again bool)) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = shortest, longest
	for ctx.Err() == nil {
		began := time.Now()
		if !attempt() {
			return
		}
		if time.Since(began) > lasting {
			pauses.Reset()
		}
		select {
		case <-ctx.Done():
		case <-time.After(pauses.NextBackOff()):
		}
	}
}
