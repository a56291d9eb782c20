package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/retry"
	"github.com/canal-server/canal-server/server/mq"
)

const (
	// framing covers what a record batch adds to its one record.
	framing = 512
	// creationTime is how long a new topic may take to appear.
	creationTime = 5 * time.Second
)

var legalTopic = regexp.MustCompile(`^[\w.-]{1,249}$`)

func (p *producer) Limits(ctx context.Context, topic string, shape mq.Shape) (limits mq.Limits, err error) {
	if !legalTopic.MatchString(topic) {
		return limits, change.Haltf("Kafka allows only letters, digits and . _ - in a name; give the table a topic in canal.mq.dynamicTopic, and restart")
	}
	if p.CreateTopics || shape.Create {
		if err := p.create(ctx, topic, shape, nil); err != nil {
			return limits, err
		}
	}
	if limits.Partitions, err = p.partitions(ctx, topic); err != nil {
		return limits, err
	}
	allowed, err := p.maxMessageBytes(ctx, topic)
	if err != nil {
		return limits, fmt.Errorf("read its max.message.bytes: %w", err)
	}
	limits.MaxSize, limits.SizeRemedy = min(p.MaxRequestSize, allowed), "kafka.max.request.size and the topic's max.message.bytes"
	p.batchLimits.Store(topic, int32(max(limits.MaxSize, 2*framing)))
	limits.MaxSize -= framing
	return limits, nil
}

func (p *producer) batchLimit(topic string) int32 {
	if limit, known := p.batchLimits.Load(topic); known {
		return limit.(int32)
	}
	return int32(p.MaxRequestSize)
}

// create leaves a topic that exists as it is, and needs no right to create one then.
func (p *producer) create(ctx context.Context, topic string, shape mq.Shape, configs map[string]*string) error {
	if _, err := p.describe(ctx, topic, false); !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return err
	}
	const brokersDefault = -1
	_, err := kadm.NewClient(p.client).CreateTopic(ctx, int32(shape.Partitions), int16(cmp.Or(shape.Replicas, brokersDefault)), configs, topic)
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return fmt.Errorf("create it: %w", err)
	}
	return nil
}

// partitions lets the broker create the topic, if it does that, and waits for it to appear.
func (p *producer) partitions(ctx context.Context, topic string) (count int, err error) {
	waiting, cancel := context.WithTimeout(ctx, creationTime)
	defer cancel()
	err = ctx.Err()
	retry.While(waiting, func() (again bool) {
		count, err = p.describe(ctx, topic, true)
		return errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.LeaderNotAvailable)
	})
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		err = errors.New("it does not exist; create it, or set canal.mq.createTopics=true")
	}
	return count, err
}

func (p *producer) describe(ctx context.Context, topic string, mayCreate bool) (partitions int, err error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics, request.AllowAutoTopicCreation = []kmsg.MetadataRequestTopic{{Topic: &topic}}, mayCreate
	response, err := request.RequestWith(ctx, p.client)
	if err != nil {
		return 0, err
	}
	if len(response.Topics) != 1 {
		return 0, kerr.UnknownTopicOrPartition
	}
	return len(response.Topics[0].Partitions), kerr.ErrorForCode(response.Topics[0].ErrorCode)
}

// maxMessageBytes takes our own limit for the topic's where the broker will not tell, as for an account that may only write.
// A fault that may pass is returned, since a wrong guess ends in a halt.
func (p *producer) maxMessageBytes(ctx context.Context, topic string) (size int, err error) {
	described, err := kadm.NewClient(p.client).DescribeTopicConfigs(ctx, topic)
	for _, resource := range described {
		if kerr.IsRetriable(resource.Err) {
			return 0, resource.Err
		}
		for _, config := range resource.Configs {
			if config.Key == "max.message.bytes" && config.Value != nil {
				return strconv.Atoi(*config.Value)
			}
		}
	}
	if _, denied := errors.AsType[*kadm.AuthError](err); err != nil && !denied {
		return p.MaxRequestSize, p.Ping(ctx) // one that answers has no such request
	}
	return p.MaxRequestSize, nil
}
