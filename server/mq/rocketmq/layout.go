package rocketmq

import (
	"fmt"
	"slices"

	"github.com/apache/rocketmq-client-go/v2/primitive"
)

// A layout keeps a topic's partitions on the queues that they first had. The list of queues changes whenever a broker stops or starts,
// and a key that followed it could have its newer messages read before its older ones.
type layout struct {
	partitions int
	queues     map[int]primitive.MessageQueue
}

func (d *Dialer) layoutOf(topic string, partitions int) *layout {
	if d.layouts == nil {
		d.layouts = map[string]*layout{}
	}
	if d.layouts[topic] == nil {
		d.layouts[topic] = &layout{partitions, map[int]primitive.MessageQueue{}}
	}
	return d.layouts[topic]
}

// queue finds a partition among the queues that are writable now.
func (l *layout) queue(partition int, writable []*primitive.MessageQueue) (*primitive.MessageQueue, error) {
	own, used := l.queues[partition]
	if !used {
		own = *writable[partition%len(writable)]
		l.queues[partition] = own
	}
	i := slices.IndexFunc(writable, func(queue *primitive.MessageQueue) bool { return *queue == own })
	if i < 0 {
		return nil, fmt.Errorf("queue %d of topic %s on broker %s is not writable, and moving its keys would break their order; "+
			"start that broker, or restart this server if the queue is gone for good", own.QueueId, own.Topic, own.BrokerName)
	}
	return writable[i], nil
}
