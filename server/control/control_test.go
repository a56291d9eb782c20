package control

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/canal-server/canal-server/instance"
)

// A plan comes back with the operator's consent, and names every table that it drops.
func TestAPlanMayNameManyTables(t *testing.T) {
	dir := t.TempDir()
	listener, err := Listen(dir)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() {
		served <- Serve(ctx, listener, Rewind.HandledBy(func(context.Context, To[instance.Move]) (None, error) { return None{}, nil }))
	}()
	drops := &instance.Gap{Tables: map[string]int{}}
	for i := range 50_000 {
		drops.Tables[fmt.Sprint("tenant_", i, ".order_items")] = 1
	}
	_, err = Rewind.Do(ctx, dir, To[instance.Move]{Request: instance.Move{Drops: drops}})
	stop()
	if err = errors.Join(err, <-served); err != nil {
		t.Error(err)
	}
}
