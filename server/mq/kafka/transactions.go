package kafka

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/server/mq"
)

// markerTime lets the broker write a commit's markers, which it does after answering. A request that comes sooner is put off for 20 ms.
const markerTime = 2 * time.Millisecond

// transactor commits messages together with the place that they reach, so neither exists without the other.
// It never aborts, nor asks again after an unclear answer: the next connection does the first, and reads the outcome.
type transactor struct {
	*producer
	open bool
	// committed is closed unless a commit is under way.
	committed chan struct{}
}

func newTransactor(p *producer) mq.Transactor {
	t := &transactor{producer: p, committed: make(chan struct{})}
	close(t.committed)
	return t
}

// Publish waits for the last commit, since a producer has one transaction at a time.
func (t *transactor) Publish(ctx context.Context, messages []mq.Message) <-chan error {
	if !t.open {
		if err := t.begin(ctx); err != nil {
			t.fail(t.explain(err))
		}
	}
	return t.produce(messages) // which lingers, so the cursor can share its request
}

func (t *transactor) begin(ctx context.Context) error {
	select {
	case <-t.committed:
	case <-ctx.Done():
		return ctx.Err()
	}
	if t.open = true; t.failed.Err() != nil {
		return context.Cause(t.failed) // the client would take a new epoch, and go on past the gap
	}
	return t.client.BeginTransaction()
}

func (t *transactor) Commit(upTo change.Mark) <-chan error {
	outcome, before, committed := make(chan error, 1), t.committed, make(chan struct{})
	t.open, t.committed = false, committed
	go func() {
		defer close(committed)
		<-before
		if err := t.commit(upTo); err != nil {
			t.fail(t.explain(fmt.Errorf("commit to Kafka: %w", err)))
		}
		outcome <- context.Cause(t.failed)
		time.Sleep(markerTime)
	}()
	return outcome
}

func (t *transactor) commit(upTo change.Mark) error {
	cursor, err := t.cursorMessage(upTo)
	if err != nil {
		return err
	}
	t.produce([]mq.Message{cursor})
	// Flush returns after each record's outcome is known, and a refused one has ended failed.
	if err := cmp.Or(t.client.Flush(t.failed), t.failed.Err()); err != nil {
		return err
	}
	return t.client.EndTransaction(t.failed, kgo.TryCommit)
}

func (t *transactor) Close() {
	t.producer.Close()
	<-t.committed
}
