package ksql

import "time"

// Lateness is the grace period, or the one that ksqlDB takes where none is given.
func (j Join) Lateness() time.Duration {
	if j.HasGrace {
		return j.Grace
	}
	return max(24*time.Hour-2*j.Before, 0)
}
