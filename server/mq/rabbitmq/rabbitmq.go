// Package rabbitmq is the mq.Broker for RabbitMQ. A topic is a routing key, and has one partition.
// Everything goes over one channel, whose order the broker keeps in each queue.
package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/server/mq"
)

// Options say how to reach a broker, and what to declare there.
type Options struct {
	// URI must have no login in it, since errors quote it.
	URI                         string
	VirtualHost, User, Password string
	Exchange                    string
	// Queue, if set, is declared. With an ExchangeType so is the exchange, and BindingKey joins the two.
	Queue, ExchangeType, BindingKey string
	DropUnroutable                  bool
	// MaxMessageSize is zero for the default of the broker's version.
	MaxMessageSize int
}

const (
	connectTime = 10 * time.Second
	closeTime   = time.Second
	// waryTime is how long after a refusal messages are sent one at a time.
	waryTime = time.Minute
)

// Dialer makes a destination's connections, one after another.
type Dialer struct {
	Options
	// refused is when the broker last refused a message, or nil.
	refused atomic.Pointer[time.Time]
}

type publisher struct {
	*Dialer
	socket  *socket
	conn    *amqp.Connection
	channel *amqp.Channel
	working sync.WaitGroup
	// failed ends at the first fault, after which nothing is written or confirmed.
	failed context.Context
	fail   context.CancelCauseFunc

	// blocked and stuck say what the publisher is waiting for, or are nil.
	blocked, stuck atomic.Pointer[error]
	// questions asks watch for the routing key of a message that has come back since the last question.
	questions chan chan *string

	// routed holds the keys that have reached a queue. It belongs to the batch whose turn it is to write.
	routed map[string]bool
	last   turn
}

// Connect returns once it has logged in. It changes nothing on the broker.
func (d *Dialer) Connect(ctx context.Context, lease func() error) (mq.Broker, error) {
	p := &publisher{Dialer: d, questions: make(chan chan *string), routed: map[string]bool{}, last: newTurn()}
	close(p.last.written)
	close(p.last.settled)
	p.failed, p.fail = context.WithCancelCause(context.Background())
	if err := p.open(ctx, lease); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *publisher) open(ctx context.Context, lease func() error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	keep := func() bool { return true }
	defer func() { keep() }()
	properties := amqp.NewConnectionProperties()
	properties.SetClientConnectionName("canal-server")
	p.conn, err = amqp.DialConfig(p.URI, amqp.Config{
		SASL: []amqp.Authentication{&amqp.PlainAuth{Username: p.User, Password: p.Password}}, Vhost: p.VirtualHost, Properties: properties,
		Dial: func(network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			p.socket = newSocket(mq.LeasedConn{Conn: conn, Lease: lease})
			keep = p.hangUpAfter(ctx)
			return p.socket, nil
		},
	})
	if err != nil {
		return fmt.Errorf("reach RabbitMQ at %s: %w; check rabbitmq.host, rabbitmq.virtual.host and the login", p.URI, cmp.Or(ctx.Err(), err))
	}
	if p.Exchange != "" && p.ExchangeType == "" && p.lacks(p.findExchange) {
		return fmt.Errorf("RabbitMQ has no exchange %s in virtual host %s; create it, or correct rabbitmq.exchange", p.Exchange, p.VirtualHost)
	}
	if p.channel, err = p.conn.Channel(); err != nil {
		return fmt.Errorf("open a channel to RabbitMQ: %w", err)
	}
	returns, closes := p.channel.NotifyReturn(make(chan amqp.Return, 1)), p.channel.NotifyClose(make(chan *amqp.Error, 1))
	blocks := p.conn.NotifyBlocked(make(chan amqp.Blocking, 1))
	p.working.Go(func() { p.watch(returns, closes, blocks) })
	return p.channel.Confirm(false)
}

// hangUpAfter is the only way to end one of the client's calls, which take no context.
func (p *publisher) hangUpAfter(ctx context.Context) (keep func() bool) {
	return context.AfterFunc(ctx, func() { p.socket.Close() })
}

func (p *publisher) findExchange(channel *amqp.Channel) error {
	return channel.ExchangeDeclarePassive(p.Exchange, amqp.ExchangeDirect, true, false, false, false, nil)
}

func (p *publisher) findQueue(channel *amqp.Channel) error {
	_, err := channel.QueueDeclarePassive(p.Queue, true, false, false, false, nil)
	return err
}

// lacks asks on a channel of its own, because the broker closes one on which the answer is no.
func (p *publisher) lacks(find func(*amqp.Channel) error) bool {
	channel, err := p.conn.Channel()
	if err != nil {
		return false // the next use of the connection says why
	}
	defer channel.Close()
	refusal, refused := errors.AsType[*amqp.Error](find(channel))
	return refused && refusal.Code == amqp.NotFound
}

// Published has no place to give, but is where publishing starts, so it declares what is missing.
// What exists is left as it is, which may be a quorum queue.
func (p *publisher) Published(ctx context.Context) (_ change.Mark, err error) {
	defer p.hangUpAfter(ctx)()
	if p.Queue != "" && p.lacks(p.findQueue) {
		_, err = p.channel.QueueDeclare(p.Queue, true, false, false, false, nil)
	}
	if err == nil && p.ExchangeType != "" && p.lacks(p.findExchange) {
		err = p.channel.ExchangeDeclare(p.Exchange, p.ExchangeType, true, false, false, false, nil)
	}
	if err == nil && p.ExchangeType != "" {
		err = p.channel.QueueBind(p.Queue, p.BindingKey, p.Exchange, false, nil)
	}
	if err != nil {
		err = fmt.Errorf("set up queue %s: %w; grant the account that right, or do it yourself and empty rabbitmq.queue", p.Queue, err)
	}
	return change.Mark{}, err
}

func (p *publisher) Limits(_ context.Context, topic string, _ mq.Shape) (mq.Limits, error) {
	const longestKey = 255
	if len(topic) > longestKey {
		return mq.Limits{}, change.Haltf("a routing key has at most %d bytes; give the table a topic in canal.mq.dynamicTopic, and restart", longestKey)
	}
	usual := 16 << 20
	if version, _ := p.conn.Properties["version"].(string); strings.HasPrefix(version, "3.") {
		usual = 128 << 20
	}
	return mq.Limits{Partitions: 1, MaxSize: cmp.Or(p.MaxMessageSize, usual), SizeRemedy: "rabbitmq.max.message.size and the broker's max_message_size"}, nil
}

// Ping sends nothing: heartbeats find a dead connection.
func (p *publisher) Ping(context.Context) error {
	if cause := cmp.Or(p.blocked.Load(), p.stuck.Load()); cause != nil {
		return *cause
	}
	return context.Cause(p.failed)
}

func (p *publisher) Close() {
	p.fail(amqp.ErrClosed)
	if p.conn != nil {
		// A broker that blocks publishers does not read the farewell either.
		ctx, cancel := context.WithTimeout(context.Background(), closeTime)
		defer cancel()
		p.hangUpAfter(ctx)
		p.conn.Close()
	}
	p.working.Wait()
}
