// Package topics reads what the server has published to Kafka, as an outside consumer would.
package topics

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const patience = 30 * time.Second

// Reader reads committed records from the start of every topic whose name does not begin with an underscore.
type Reader struct {
	*kgo.Client
	// Records holds all that has been read.
	Records []*kgo.Record
}

// NewReader takes options that override its own. Topics are named by regular expressions.
func NewReader(broker string, options ...kgo.Opt) (*Reader, error) {
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(broker), kgo.ConsumeRegex(), kgo.ConsumeTopics("^[^_].*"),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(50 * time.Millisecond),
		kgo.MetadataMinAge(20 * time.Millisecond), kgo.MetadataMaxAge(100 * time.Millisecond),
	}, options...)...)
	return &Reader{Client: client}, err
}

// Until reads until enough accepts all the records so far.
func (r *Reader) Until(enough func([]*kgo.Record) bool) error {
	for !enough(r.Records) {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		r.Records = append(r.Records, r.PollFetches(ctx).Records()...)
		timedOut := ctx.Err() != nil
		if cancel(); timedOut {
			return fmt.Errorf("nothing more came within %s", patience)
		}
	}
	return nil
}

// Count reads until there are at least n records.
func (r *Reader) Count(n int) error {
	return r.Until(func(records []*kgo.Record) bool { return len(records) >= n })
}

// Drain is Until for more records than memory should keep: it hands each to use, until done.
func (r *Reader) Drain(use func(*kgo.Record), done func() bool) error {
	return r.Until(func(records []*kgo.Record) bool {
		for _, record := range records {
			use(record)
		}
		r.Records = nil
		return done()
	})
}
