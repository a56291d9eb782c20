package instance

import (
	"errors"
	"fmt"
	"slices"

	"github.com/canal-server/canal-server/store/meta"
)

// AnyClient stands for every subscription or, where one is needed, the only one.
const AnyClient meta.ClientID = 0

// chosen must be called within change.
func (in *Instance) chosen(client meta.ClientID) ([]*subscription, error) {
	if client == AnyClient {
		return in.subscriptions, nil
	}
	if s := in.find(client); s != nil {
		return []*subscription{s}, nil
	}
	return nil, fmt.Errorf("there is no subscription %d; the subscriptions command lists them", client)
}

func (in *Instance) theOne(client meta.ClientID) (*subscription, error) {
	chosen, err := in.chosen(client)
	if err != nil {
		return nil, err
	}
	if len(chosen) != 1 {
		return nil, fmt.Errorf("the destination has %d subscriptions; choose one with --client", len(chosen))
	}
	return chosen[0], nil
}

// SetPaused stops reading, also across restarts, or lets it go on. What has been read is still delivered.
func (in *Instance) SetPaused(client meta.ClientID, paused bool) error {
	return in.change(func() error {
		chosen, err := in.chosen(client)
		for _, s := range chosen {
			if record := s.record; record.Paused != paused && err == nil {
				if record.Paused = paused; paused && s.stream.Acked().IsZero() {
					return errors.New("reading has not begun, so a pause would move its start; wait until the source has been reached")
				}
				if err = in.saveWith(s, record); err == nil {
					in.renewReader(s)
				}
			}
		}
		return err
	})
}

// Remove forgets a subscription and its cursor. The instance must then be opened again.
func (in *Instance) Remove(client meta.ClientID) error {
	return in.change(func() error {
		s, err := in.theOne(client)
		if err != nil {
			return err
		}
		in.stopReader(s)
		in.mu.Lock()
		in.subscriptions = slices.DeleteFunc(slices.Clone(in.subscriptions), func(other *subscription) bool { return other == s })
		if len(in.subscriptions) == 0 {
			in.subscriptions = []*subscription{in.newSubscription(firstRecord)}
		}
		in.mu.Unlock()
		in.options.Log.Warn("an operator has removed a subscription", "client", s.record.Client, "cursor", s.stream.Acked().Boundary)
		return in.save()
	})
}

// pick returns a copy of a subscription.
func (in *Instance) pick(client meta.ClientID) (picked subscription, err error) {
	err = in.change(func() error {
		s, err := in.theOne(client)
		if err == nil {
			picked = in.copies()[slices.Index(in.subscriptions, s)]
		}
		return err
	})
	return picked, err
}
