package control

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/canal-server/canal-server/instance"
)

// Measured is a destination's status, with rates.
type Measured struct {
	instance.Status
	Subscriptions []MeasuredSubscription `json:"subscriptions"`
}

// MeasuredSubscription is a subscription's.
type MeasuredSubscription struct {
	instance.SubscriptionStatus
	LagSeconds    float64 `json:"lagSeconds"`
	RowsPerSecond float64 `json:"rowsPerSecond"`
}

// StatusOf asks for the named destinations, or for all.
func StatusOf(ctx context.Context, dir string, names ...string) (map[string]instance.Status, error) {
	statuses, err := Status.Do(ctx, dir, None{})
	for _, name := range names {
		if _, found := statuses[name]; err == nil && !found {
			err = fmt.Errorf("the server has no destination %q, only %q", name, slices.Sorted(maps.Keys(statuses)))
		}
	}
	maps.DeleteFunc(statuses, func(name string, _ instance.Status) bool { return len(names) > 0 && !slices.Contains(names, name) })
	return statuses, err
}

// Measure asks twice, half a second apart.
func Measure(ctx context.Context, dir string, names []string) (map[string]Measured, error) {
	const interval = 500 * time.Millisecond
	before, err := StatusOf(ctx, dir, names...)
	if err != nil {
		return nil, err
	}
	time.Sleep(interval)
	after, err := StatusOf(ctx, dir, names...)
	measured := map[string]Measured{}
	for name, status := range after {
		d := Measured{Status: status, Subscriptions: []MeasuredSubscription{}}
		for _, now := range status.Subscriptions {
			s := MeasuredSubscription{SubscriptionStatus: now, LagSeconds: now.Traffic.AckLag.Seconds()}
			for _, then := range before[name].Subscriptions {
				if then.Client == now.Client {
					s.RowsPerSecond = float64(max(now.Traffic.AckedRows-then.Traffic.AckedRows, 0)) / interval.Seconds()
				}
			}
			d.Subscriptions = append(d.Subscriptions, s)
		}
		measured[name] = d
	}
	return measured, err
}
