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
		if time.Since(began) > longest {
			pauses.Reset()
		}
		select {
		case <-ctx.Done():
		case <-time.After(pauses.NextBackOff()):
		}
	}
}
