package mq

import (
	"context"
	"time"

	"github.com/canal-server/canal-server/store"
)

const (
	// batchSize is the size after which a batch ends with its transaction, and at twice that wherever a reader can resume.
	batchSize = 512 << 10
	// Among a queried event's results no reader can. A batch ends there only at stretchedSize, or once they have paused for resultsPause.
	stretchedSize = 8 * batchSize
	resultsPause  = 100 * time.Millisecond
)

// fill waits for events and makes a batch of those that have come. An error leaves the batch with all that came before it.
func (f *flow) fill(ctx context.Context, b *batch, number int64) (start store.Seq, count int, err error) {
	view := f.consumer.Peek(0)
	for ; len(view.Events) == 0; view = f.consumer.Peek(0) {
		if f.awaited.Load() == 0 {
			f.in.ReportOutlet(nil)
		}
		select {
		case <-view.Changed:
		case <-ctx.Done():
			return 0, 0, ctx.Err()
		}
	}
	f.builder.begin(b, number)
	defer f.builder.finish()
	count, err = f.addEvents(ctx, b, view)
	return view.Start, count, err
}

// addEvents ends the batch where a reader can resume exactly, unless that would leave it empty for good.
func (f *flow) addEvents(ctx context.Context, b *batch, view store.View) (count int, err error) {
	exactCount, exactExtent, exactMark := 0, b.extent(), f.builder.at
	start := view.Start
adding:
	for ; len(view.Events) > 0 && view.Start == start; view = f.peek(ctx, count, exactCount == 0) {
		for i := range view.Events {
			ev := &view.Events[i]
			if err = f.builder.add(ctx, ev); err != nil {
				err = ev.Blame(err)
				break adding
			}
			count++
			f.builder.at.Advance(view.Events[i : i+1])
			limit := stretchedSize
			if ev.Resume != nil || ev.Step > 0 {
				exactCount, exactExtent, limit = count, b.extent(), 2*batchSize
				if exactMark.Step = f.builder.at.Step; ev.Resume != nil {
					exactMark.Checkpoint, limit = *ev.Resume, batchSize
				}
			}
			if b.size() >= limit {
				break adding
			}
		}
	}
	if exactCount > 0 || err != nil {
		b.truncate(exactExtent)
		count, f.builder.at = exactCount, exactMark
	}
	return count, err
}

// peek looks past count events, and may wait a moment for more.
func (f *flow) peek(ctx context.Context, count int, wait bool) store.View {
	view := f.consumer.Peek(count)
	if len(view.Events) > 0 || !wait {
		return view
	}
	select {
	case <-view.Changed:
	case <-ctx.Done():
	case <-time.After(resultsPause):
	}
	return f.consumer.Peek(count)
}
