package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/retry"
	"github.com/canal-server/canal-server/server/mq"
)

// A turn orders batches: each is written after the one before is written, and settled after that one is settled.
type turn struct{ written, settled chan struct{} }

func newTurn() turn { return turn{make(chan struct{}), make(chan struct{})} }

var (
	errUnroutable = errors.New("no queue is bound")
	errRefused    = errors.New("RabbitMQ refused a message; a queue may be full, or have no leader")
)

func (p *publisher) Publish(_ context.Context, messages []mq.Message) <-chan error {
	outcome, before, own := make(chan error, 1), p.last, newTurn()
	p.last = own
	p.working.Go(func() {
		defer close(own.settled)
		<-before.written
		confirms, err := p.write(messages, before)
		if err != nil {
			p.fail(err)
		}
		close(own.written)
		<-before.settled
		if err := p.settle(confirms...); err != nil {
			p.fail(err)
		}
		outcome <- context.Cause(p.failed)
	})
	return outcome
}

func (p *publisher) write(messages []mq.Message, before turn) (confirms []*amqp.DeferredConfirmation, _ error) {
	confirms = make([]*amqp.DeferredConfirmation, 0, len(messages))
	sendTogether := func() error {
		for ; len(messages) > 0 && !p.goesAlone(&messages[0]); messages = messages[1:] {
			confirm, err := p.send(&messages[0])
			if err != nil {
				return err
			}
			confirms = append(confirms, confirm)
		}
		return nil
	}
	for {
		if err := p.socket.gather(sendTogether); err != nil {
			return nil, p.blame(err)
		}
		if len(messages) == 0 {
			return confirms, nil
		}
		<-before.settled
		if err := p.settle(confirms...); err != nil {
			return nil, err
		}
		if err := p.sendAlone(&messages[0]); err != nil {
			return nil, err
		}
		confirms, messages = confirms[:0], messages[1:]
	}
}

// goesAlone reports whether a message is likely to come back or be refused.
func (p *publisher) goesAlone(m *mq.Message) bool {
	return !p.DropUnroutable && !p.routed[m.Topic] || p.isWary()
}

// isWary reports whether a queue may still be nearly full. It would take only some of a batch, and the same of each replay.
func (d *Dialer) isWary() bool {
	refused := d.refused.Load()
	return refused != nil && time.Since(*refused) < waryTime
}

// sendAlone sends a message until it reaches its queues,
// so that waiting for a binding or for room neither repeats other messages nor lets any overtake it.
func (p *publisher) sendAlone(m *mq.Message) (err error) {
	defer p.stuck.Store(nil)
	retry.While(p.failed, func() (again bool) {
		var confirm *amqp.DeferredConfirmation
		if confirm, err = p.send(m); err == nil {
			err = p.settle(confirm)
		}
		if again = errors.Is(err, errUnroutable) || errors.Is(err, errRefused); again {
			p.stuck.Store(new(err))
		}
		return again
	})
	p.routed[m.Topic] = err == nil
	return err
}

func (p *publisher) send(m *mq.Message) (*amqp.DeferredConfirmation, error) {
	if err := context.Cause(p.failed); err != nil {
		return nil, err
	}
	message := amqp.Publishing{ContentType: "text/plain", DeliveryMode: amqp.Persistent, Body: m.Value}
	if len(m.Headers) > 0 {
		message.Headers = amqp.Table{}
	}
	for _, h := range m.Headers {
		message.Headers[h.Name] = string(h.Value)
	}
	confirm, err := p.channel.PublishWithDeferredConfirm(p.Exchange, m.Topic, !p.DropUnroutable, false, message)
	if err != nil {
		return nil, p.blame(fmt.Errorf("write to RabbitMQ: %w", err))
	}
	return confirm, nil
}

// settle waits until messages are in their queues. The broker also confirms one that it could not route, after returning it.
// These confirmations are used because the client's stream of them can turn a refusal into a success.
func (p *publisher) settle(confirms ...*amqp.DeferredConfirmation) error {
	for _, confirm := range confirms {
		switch taken, err := confirm.WaitContext(p.failed); {
		case taken:
		case err != nil || p.channel.IsClosed(): // which the client also reports as a refusal
			<-p.failed.Done()
			return context.Cause(p.failed)
		default:
			p.refused.Store(new(time.Now()))
			return errRefused
		}
	}
	answer := make(chan *string, 1)
	select {
	case p.questions <- answer:
	case <-p.failed.Done():
		return context.Cause(p.failed)
	}
	if key := <-answer; key != nil {
		return fmt.Errorf("%w to exchange %q for routing key %q; bind one, or filter those tables out", errUnroutable, p.Exchange, *key)
	}
	return nil
}

// blame prefers the broker's reason for closing the channel to what followed from that.
func (p *publisher) blame(err error) error {
	if p.channel.IsClosed() {
		<-p.failed.Done()
		return context.Cause(p.failed)
	}
	return err
}

// watch takes the broker's notices until the channel closes. The client stops reading while one is left waiting.
func (p *publisher) watch(returns <-chan amqp.Return, closes <-chan *amqp.Error, blocks <-chan amqp.Blocking) {
	var returned *string
	for {
		select {
		case message, open := <-returns:
			if returned = &message.RoutingKey; !open {
				p.fail(explain(<-closes))
				return
			}
		case answer := <-p.questions:
			if len(returns) > 0 {
				returned = new((<-returns).RoutingKey)
			}
			answer <- returned
			returned = nil
		case block, open := <-blocks:
			if p.blocked.Store(nil); block.Active {
				p.blocked.Store(new(fmt.Errorf("RabbitMQ blocks publishers, as it is %s; clear that alarm", block.Reason)))
			} else if !open {
				blocks = nil
			}
		case reason := <-closes:
			p.fail(explain(reason))
			return
		}
	}
}

func explain(reason *amqp.Error) error {
	switch {
	case reason == nil:
		return amqp.ErrClosed
	case reason.Code == amqp.PreconditionFailed && strings.Contains(reason.Reason, "message size"):
		return change.Haltf("write to RabbitMQ: %w; set rabbitmq.max.message.size to the broker's max_message_size, and restart", reason)
	}
	return fmt.Errorf("write to RabbitMQ: %w", reason)
}
