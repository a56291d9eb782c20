package instance

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/canal-server/canal-server/internal/change"
)

func TestAFaultStandsUntilAConnectionProvesItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		here, further := change.Mark{}, change.Mark{Step: 1}
		expect := func(when string, s *standing, written change.Mark, want State) {
			t.Helper()
			if got := s.condition(written); got.State != want || (got.Error != "") != (want == Retrying) {
				t.Errorf("%s: got %+v, want %s", when, got, want)
			}
		}
		failed := &standing{reported: ConditionOf(errors.New("damaged"))}
		again := failed.connected(here)
		expect("at the first connection", standing{reported: Condition{State: Connecting}}.connected(here), here, Streaming)
		expect("just connected again", again, here, Retrying)
		expect("having read on", again, further, Streaming)
		time.Sleep(proofTime)
		expect("having lasted", again, here, Streaming)
		expect("still not connected", failed, further, Retrying)
	})
}
