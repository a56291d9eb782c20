package rocketmq

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/retry"
	"github.com/canal-server/canal-server/server/mq"
)

// Publish keeps one request in flight for each queue, because a broker works on a connection's requests in any order.
func (s *sender) Publish(_ context.Context, messages []mq.Message) <-chan error {
	byQueue, err := s.sort(messages)
	if err != nil {
		s.fail(err)
	}
	var parts []chan struct{}
	for queue, messages := range byQueue {
		before, sent := s.latest[queue], make(chan struct{})
		s.latest[queue], parts = sent, append(parts, sent)
		s.working.Go(func() {
			defer close(sent)
			if before != nil {
				<-before
			}
			if err := s.sendAll(queue, messages); err != nil {
				s.fail(err)
			}
		})
	}
	outcome := make(chan error, 1)
	s.working.Go(func() {
		for _, sent := range parts {
			<-sent
		}
		outcome <- context.Cause(s.failed)
	})
	return outcome
}

func (s *sender) sort(messages []mq.Message) (_ map[*primitive.MessageQueue][]*mq.Message, err error) {
	type place struct {
		topic     string
		partition int
	}
	queues, byQueue := map[place]*primitive.MessageQueue{}, map[*primitive.MessageQueue][]*mq.Message{}
	for i := range messages {
		m := &messages[i]
		queue := queues[place{m.Topic, m.Partition}]
		if queue == nil {
			topic := s.qualified(m.Topic)
			if queue, err = s.layouts[topic].queue(m.Partition, s.queuesOf(topic)); err != nil {
				return nil, err
			}
			queues[place{m.Topic, m.Partition}] = queue
		}
		byQueue[queue] = append(byQueue[queue], m)
	}
	return byQueue, nil
}

var spareBodies = sync.Pool{New: func() any { return new([]byte) }}

// sendAll cuts messages into batches, to each of which the broker applies the size limit of one message.
func (s *sender) sendAll(queue *primitive.MessageQueue, messages []*mq.Message) error {
	s.requests <- struct{}{}
	defer func() { <-s.requests }()
	body := spareBodies.Get().(*[]byte)
	defer spareBodies.Put(body)
	for len(messages) > 0 {
		count, size := 1, messages[0].Size()+s.overhead()
		for ; count < len(messages) && size+messages[count].Size()+s.overhead() <= s.MaxMessageSize; count++ {
			size += messages[count].Size() + s.overhead()
		}
		*body = s.appendBatch(slices.Grow((*body)[:0], size), messages[:count])
		if err := s.send(&primitive.Message{Topic: queue.Topic, Queue: queue, Body: *body, Batch: true}); err != nil {
			return err
		}
		messages = messages[count:]
	}
	return nil
}

// The client gives the broker's refusals only as text.
var (
	busy     = regexp.MustCompile(`^CODE: 2,`)
	tooLarge = regexp.MustCompile(`^CODE: 13,|size exceeded`)
	// With these the broker has the messages in memory, but not where it was set up to keep them.
	unsafely = map[primitive.SendStatus]string{
		primitive.SendFlushDiskTimeout:  "its disk was too slow",
		primitive.SendFlushSlaveTimeout: "its replica was too slow",
		primitive.SendSlaveNotAvailable: "it has no replica running",
	}
)

func (s *sender) send(batch *primitive.Message) error {
	queue, err := batch.Queue, context.Canceled
	retry.While(s.failed, func() (again bool) {
		var result *primitive.SendResult
		if result, err = s.client.SendSync(s.failed, batch); err == nil && result.Status != primitive.SendOK {
			err = fmt.Errorf("it could not store the messages safely, as %s", unsafely[result.Status])
		}
		// A busy broker has stored nothing, so sending again here repeats nothing.
		return err != nil && busy.MatchString(err.Error())
	})
	switch {
	case err == nil:
		return nil
	case tooLarge.MatchString(err.Error()):
		return change.Haltf("write to topic %s: %w; set rocketmq.max.message.size to the broker's maxMessageSize, and restart", queue.Topic, err)
	}
	return fmt.Errorf("write to topic %s on broker %s: %w", queue.Topic, queue.BrokerName, err)
}

// Select is called by the client just before it writes, and is the last place to stop it. It stops at nil.
func (s *sender) Select(m *primitive.Message, queues []*primitive.MessageQueue, _ string) *primitive.MessageQueue {
	if m.Queue == nil {
		s.queues.LoadOrStore(m.Topic, queues)
		return nil
	}
	if !slices.EqualFunc(queues, s.queuesOf(m.Topic), func(a, b *primitive.MessageQueue) bool { return *a == *b }) {
		s.fail(fmt.Errorf("the queues of topic %s have changed", m.Topic))
	} else if err := s.lease(); err != nil {
		s.fail(err)
	}
	if s.failed.Err() != nil {
		return nil
	}
	return m.Queue
}
