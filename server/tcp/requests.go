package tcp

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/canal-server/canal-server/instance"
	canalpb "github.com/canal-server/canal-server/proto"
	"github.com/canal-server/canal-server/protocol"
	"github.com/canal-server/canal-server/store"
	"github.com/canal-server/canal-server/store/meta"
)

// Canal gives these two errors codes of their own. Its wording is kept throughout, since operators search for it.
var (
	errNoIdentity = errors.New("destination or clientId is null")
	errNoBatchID  = errors.New("batchId should assign value")
)

// handle returns an error only if the connection must end.
func (s *session) handle(packet *canalpb.Packet) error {
	switch packet.GetType() {
	case canalpb.PacketType_SUBSCRIPTION:
		return decoded(packet, new(canalpb.Sub), func(r *canalpb.Sub) error { return s.answer(s.subscribe(r)) })
	case canalpb.PacketType_UNSUBSCRIPTION:
		return decoded(packet, new(canalpb.Unsub), func(r *canalpb.Unsub) error { return s.answer(s.unsubscribe(r)) })
	case canalpb.PacketType_GET:
		return decoded(packet, new(canalpb.Get), s.get)
	case canalpb.PacketType_CLIENTACK:
		return decoded(packet, new(canalpb.ClientAck), func(r *canalpb.ClientAck) error { return s.unanswered(s.ack(r)) })
	case canalpb.PacketType_CLIENTROLLBACK:
		return decoded(packet, new(canalpb.ClientRollback), func(r *canalpb.ClientRollback) error { return s.unanswered(s.rollback(r)) })
	}
	return s.refuse(fmt.Errorf("packet type=%s is NOT supported!", packet.GetType())) //nolint:revive,staticcheck // Canal's wording
}

func decoded[M proto.Message](packet *canalpb.Packet, request M, handle func(M) error) error {
	if err := proto.Unmarshal(packet.Body, request); err != nil {
		return fmt.Errorf("its %s request is malformed: %w", packet.GetType(), err)
	}
	return handle(request)
}

func (s *session) answer(outcome error) error {
	if outcome != nil {
		return s.refuse(outcome)
	}
	return s.send(protocol.Success())
}

func (s *session) refuse(cause error) error {
	code := 400
	switch {
	case errors.Is(cause, errNoIdentity):
		code = 401
	case errors.Is(cause, errNoBatchID):
		code = 402
	}
	s.current.ErrorCode = code
	return s.send(protocol.Failure(code, cause.Error()))
}

// unanswered deals with the outcome of a request whose client reads no reply. An error would be taken for the reply
// to its next request, and leave it one behind for ever, so the connection ends there.
func (s *session) unanswered(outcome error) error {
	switch {
	case outcome == nil:
		return nil
	case !s.fetched:
		s.Log.Info("ignored a request that a client repeated after reconnecting: "+outcome.Error(), "peer", s.conn.RemoteAddr())
		return nil
	}
	return errors.Join(outcome, s.refuse(outcome))
}

// identity is the part of a request that names a subscription.
type identity interface {
	GetDestination() string
	GetClientId() string
}

func (s *session) find(request identity) (Destination, meta.ClientID, error) {
	if request.GetDestination() == "" || request.GetClientId() == "" {
		return Destination{}, 0, errNoIdentity
	}
	client, err := strconv.ParseInt(request.GetClientId(), 10, 16)
	if err != nil {
		return Destination{}, 0, fmt.Errorf("clientId %.20q is not a number below 32768", request.GetClientId())
	}
	destination, err := s.Find(request.GetDestination())
	if err != nil {
		return destination, 0, fmt.Errorf("destination:%.255s should start first: %w", request.GetDestination(), err)
	}
	s.current.Destination = request.GetDestination()
	return destination, meta.ClientID(client), nil
}

func (s *session) feed(request identity) (*feed, error) {
	destination, client, err := s.find(request)
	if err != nil {
		return nil, err
	}
	subscription, err := destination.Subscription(client)
	if err != nil {
		return nil, fmt.Errorf("ClientIdentity:ClientIdentity[destination=%s,clientId=%d] %w", request.GetDestination(), client, err)
	}
	if s.feeds[subscription] == nil {
		// Batch ids start again with the next instance, and a cluster client moves on only when its connection fails.
		detach := context.AfterFunc(destination.Context(), func() { s.end(instance.ErrClosed) })
		s.feeds[subscription] = newFeed(subscription, destination, detach)
	}
	return s.feeds[subscription], nil
}

type subscribeRequest interface {
	identity
	GetFilter() string
}

func (s *session) subscribe(request subscribeRequest) error {
	destination, client, err := s.find(request)
	if err == nil {
		err = destination.Subscribe(client, request.GetFilter())
	}
	if err != nil {
		s.Log.Warn("refused a subscription: "+err.Error(), "peer", s.conn.RemoteAddr())
	}
	return err
}

func (s *session) unsubscribe(request identity) error {
	destination, client, err := s.find(request)
	if err != nil {
		return err
	}
	return destination.Unsubscribe(client)
}

func (s *session) get(request *canalpb.Get) error {
	f, err := s.feed(request)
	if err != nil {
		return s.refuse(err)
	}
	b := f.take(s.ctx, int(request.GetFetchSize()), patience(request), func() func() { return s.inbox.watch(s.end) })
	if err := f.lease(); err != nil {
		return err
	}
	err = s.send(slices.Insert(b.parts, 0, protocol.BatchHead(b.id, b.length))...)
	if s.current.Empty = b.id == protocol.NoBatch; !s.current.Empty {
		s.fetched = true
		f.moveOn()
	}
	return err
}

var timeUnits = []time.Duration{time.Nanosecond, time.Microsecond, time.Millisecond, time.Second, time.Minute, time.Hour, 24 * time.Hour}

// patience is how long a get waits for a full batch.
func patience(request *canalpb.Get) time.Duration {
	const forever = time.Duration(math.MaxInt64)
	timeout, unit := request.GetTimeout(), time.Millisecond
	if n := int(request.GetUnit()); n >= 0 && n < len(timeUnits) {
		unit = timeUnits[n]
	}
	switch {
	case timeout == -1:
		return 0
	case timeout <= 0 || timeout > int64(forever/unit):
		return forever
	}
	return time.Duration(timeout) * unit
}

func (s *session) ack(request *canalpb.ClientAck) error {
	switch request.GetBatchId() {
	case protocol.NoBatch:
		return nil
	case 0:
		return errNoBatchID
	}
	f, err := s.feed(request)
	if err != nil {
		return err
	}
	return inCanalsWords("ack error ,", request, request.GetBatchId(), f.consumer.Ack(request.GetBatchId()))
}

func (s *session) rollback(request *canalpb.ClientRollback) error {
	if request.GetBatchId() == 0 && !s.fetched { // clients do this as they connect, before they subscribe
		_, _, _ = s.find(request) // only so that it is counted under its destination
		return nil
	}
	f, err := s.feed(request)
	switch {
	case errors.Is(err, instance.ErrNotSubscribed):
		return nil
	case err != nil:
		return err
	case request.GetBatchId() == 0:
		f.consumer.RollbackAll()
		return nil
	}
	return inCanalsWords("rollback error,", request, request.GetBatchId(), f.consumer.Rollback(request.GetBatchId()))
}

func inCanalsWords(opening string, request identity, batch int64, err error) error {
	if outOfOrder, found := errors.AsType[store.OutOfOrderError](err); found {
		return fmt.Errorf("batchId:%d is not the firstly:%d", batch, outOfOrder.Oldest)
	}
	if err != nil {
		return fmt.Errorf("%s clientId:%s batchId:%d is not exist , please check", opening, request.GetClientId(), batch)
	}
	return nil
}
