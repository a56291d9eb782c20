// Package rocketmq is the mq.Broker for Apache RocketMQ. A partition is a place in a topic's list of writable queues.
package rocketmq

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/apache/rocketmq-client-go/v2/admin"
	clienterrors "github.com/apache/rocketmq-client-go/v2/errors"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/apache/rocketmq-client-go/v2/rlog"
	"github.com/google/uuid"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/server/mq"
)

// Options say how to reach a cluster, and how to mark messages.
type Options struct {
	NameServers           []string
	Group, Namespace, Tag string
	AccessKey, SecretKey  string
	MaxMessageSize        int
}

const (
	// sendTime outlasts the broker's own wait for its disk or a replica. The client notices a lost connection only by it.
	sendTime = 8 * time.Second
	// framing covers what the broker stores beside a message's body, tag and headers.
	framing = 512
	// mostRequests is how many queues are written to at once. A broker refuses requests that have waited long.
	mostRequests = 16
)

// client is what is used of the producer. The library's own interface would link its consumers in too.
type client interface {
	Start() error
	Shutdown() error
	SendSync(ctx context.Context, messages ...*primitive.Message) (*primitive.SendResult, error)
}

// Dialer makes a destination's connections, one after another.
type Dialer struct {
	Options
	// FollowQueues lets keys move when a topic's queues change between connections.
	FollowQueues bool
	layouts      map[string]*layout
}

type sender struct {
	*Dialer
	lease  func() error
	ids    *ids
	client client
	// directory asks the name servers without the producer's cache.
	directory admin.Admin
	working   sync.WaitGroup
	// failed ends at the first fault, so that no later message overtakes a refused one.
	failed context.Context
	fail   context.CancelCauseFunc

	// queues holds each topic's []*primitive.MessageQueue, as this connection first saw it.
	queues sync.Map
	// latest holds for each queue a channel that is closed once all that was published to it has been sent.
	latest   map[*primitive.MessageQueue]chan struct{}
	requests chan struct{}
}

// silence stops the client's one logger, which would write to standard error.
var silence = sync.OnceFunc(func() { rlog.SetLogLevel("fatal") })

// Connect returns once a name server has answered.
func (d *Dialer) Connect(ctx context.Context, lease func() error) (_ mq.Broker, err error) {
	silence()
	if d.FollowQueues {
		d = &Dialer{Options: d.Options}
	}
	s := &sender{Dialer: d, lease: lease, ids: newIDs(), latest: map[*primitive.MessageQueue]chan struct{}{}, requests: make(chan struct{}, mostRequests)}
	s.failed, s.fail = context.WithCancelCause(context.Background())
	var servers []string
	for _, server := range s.NameServers {
		servers = append(servers, "http://"+server) // without which the client refuses a host's name
	}
	resolver, login := primitive.NewPassthroughResolver(servers), primitive.Credentials{AccessKey: s.AccessKey, SecretKey: s.SecretKey}
	if s.directory, err = admin.NewAdmin(admin.WithResolver(resolver), admin.WithCredentials(login)); err != nil {
		return nil, err
	}
	if err = s.Ping(ctx); err == nil {
		s.client, err = producer.NewDefaultProducer(
			producer.WithNsResolver(resolver), producer.WithCredentials(login), producer.WithGroupName(s.qualified(s.Group)),
			producer.WithInstanceName(uuid.NewString()), // producers of one name would share their connections and routes
			producer.WithRetry(0), producer.WithQueueSelector(s), producer.WithSendMsgTimeout(sendTime), producer.WithCompressMsgBodyOverHowmuch(math.MaxInt32),
		)
	}
	if err != nil {
		s.directory.Close()
		return nil, err
	}
	if err := s.client.Start(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// qualified adds the namespace as the Java client does. This client would add it twice, and never to the group.
func (s *sender) qualified(name string) string {
	if s.Namespace == "" {
		return name
	}
	return s.Namespace + "%" + strings.TrimPrefix(name, s.Namespace+"%")
}

// await runs a request to the name servers, which the client ends by its own clock and not with a context.
func await(ctx context.Context, request func() error) error {
	outcome := make(chan error, 1)
	go func() { outcome <- request() }()
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Ping asks for a topic that cannot exist, since the client would remember any other.
func (s *sender) Ping(ctx context.Context) error {
	err := await(ctx, func() error {
		_, err := s.directory.FetchPublishMessageQueues(ctx, s.qualified("canal-server.ping"))
		return err
	})
	if err != nil && !errors.Is(err, clienterrors.ErrTopicNotExist) {
		return fmt.Errorf("reach RocketMQ's name servers at %v: %w; check rocketmq.namesrv.addr", s.NameServers, err)
	}
	return nil
}

var legalTopic = regexp.MustCompile(`^[\w%|-]{1,127}$`)

func (s *sender) Limits(ctx context.Context, topic string, _ mq.Shape) (limits mq.Limits, err error) {
	if topic = s.qualified(topic); !legalTopic.MatchString(topic) {
		return limits, change.Haltf("RocketMQ allows only up to 127 letters, digits and %% | _ - in a name; correct canal.mq.topic, or give the table a topic in canal.mq.dynamicTopic, and restart")
	}
	// Only Select is shown the queues, those of a topic that the broker would create included. It sends this message nowhere.
	_ = await(ctx, func() error {
		_, err := s.client.SendSync(ctx, &primitive.Message{Topic: topic})
		return err
	})
	if writable := len(s.queuesOf(topic)); writable > 0 {
		limits.Partitions = s.layoutOf(topic, writable).partitions
		limits.Wraps, limits.MaxSize, limits.SizeRemedy = true, s.MaxMessageSize-s.overhead(), "rocketmq.max.message.size and the broker's maxMessageSize"
		return limits, nil
	}
	if err := s.Ping(ctx); err != nil {
		return limits, err
	}
	return limits, errors.New("no running broker has a writable queue for it; start the broker, or create the topic")
}

func (s *sender) overhead() int { return framing + len(s.Tag) }

func (s *sender) queuesOf(topic string) []*primitive.MessageQueue {
	known, _ := s.queues.Load(topic)
	queues, _ := known.([]*primitive.MessageQueue)
	return queues
}

func (*sender) Published(context.Context) (change.Mark, error) { return change.Mark{}, nil }

func (s *sender) Close() {
	s.fail(clienterrors.ErrNotRunning)
	_ = s.client.Shutdown() // which cannot fail
	s.directory.Close()
	s.working.Wait()
}
