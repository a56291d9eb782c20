package store

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/canal-server/canal-server/internal/change"
)

// TestScripts runs testdata/*.txt. Each line is "command => result".
//
//	put a b@7 @9    events a and b, of which b ends a transaction at offset 7; then progress to 9
//	A get 2         consumer A takes up to two events; also "A ack ID", "A rollback ID" and "A close"
//	cursor, written, rewind, sleep DURATION
//
// The ring holds four events.
func TestScripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("no scripts")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			script, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			synctest.Test(t, func(t *testing.T) {
				r := &scripted{ctx: t.Context(), Subscription: NewSubscription(change.Checkpoint{}, 4*new(named("a")).Size()), consumers: map[string]*Consumer{}}
				for line := range strings.Lines(string(script)) {
					command, want, found := strings.Cut(line, "=>")
					if !found {
						continue
					}
					if got := r.do(strings.Fields(command)); got != strings.TrimSpace(want) {
						t.Fatalf("%s: got %q", strings.TrimSpace(line), got)
					}
				}
			})
		})
	}
}

func named(name string) change.Event { return change.Event{Kind: change.Insert, Rows: []byte(name)} }

type scripted struct {
	*Subscription
	ctx       context.Context
	consumers map[string]*Consumer
	step      uint32
}

func (r *scripted) do(words []string) string {
	switch words[0] {
	case "put":
		return r.put(words[1:])
	case "cursor":
		return fmt.Sprint(r.Acked().Offset)
	case "written":
		return fmt.Sprintf("%d+%d", r.Written().Offset, r.Written().Step)
	case "rewind":
		r.Seek(r.Acked())
		return "ok"
	case "sleep":
		duration, _ := time.ParseDuration(words[1])
		time.Sleep(duration)
		return "ok"
	}
	if r.consumers[words[0]] == nil {
		r.consumers[words[0]] = r.Attach()
	}
	defer synctest.Wait() // for a put that this has made room for
	return consume(r.consumers[words[0]], words[1], words[len(words)-1])
}

func (r *scripted) put(words []string) string {
	var events []change.Event
	for _, word := range words {
		name, offset, ends := strings.Cut(word, "@")
		event := named(name)
		r.step++
		if event.Step = r.step; name == "" {
			event.Kind = change.Progress
		}
		if ends {
			event.Resume, r.step = new(change.Checkpoint), 0
			event.Resume.Offset, _ = strconv.ParseInt(offset, 10, 64)
		}
		events = append(events, event)
	}
	result := make(chan error, 1)
	go func() { result <- r.Put(r.ctx, events) }()
	if synctest.Wait(); len(result) == 0 {
		return "waits"
	}
	return outcome(<-result)
}

func consume(c *Consumer, verb, argument string) string {
	n, _ := strconv.Atoi(argument)
	switch verb {
	case "ack":
		return outcome(c.Ack(int64(n)))
	case "rollback":
		return outcome(c.Rollback(int64(n)))
	case "close":
		c.RollbackAll()
		return "ok"
	}
	view := c.Peek(0)
	if len(view.Events) > 0 && view.Events[0].Kind == change.Progress {
		n++
	}
	events := view.Events[:min(n, len(view.Events))]
	if len(events) == 0 {
		return "nothing"
	}
	id, _ := c.Deliver(view.Start, len(events), 0)
	text := fmt.Sprintf("batch %d:", id)
	for _, event := range events {
		if event.Kind != change.Progress {
			text += " " + string(event.Rows)
		}
	}
	return text
}

func outcome(err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	return "ok"
}

func TestReaderStaysJustAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewSubscription(change.Checkpoint{}, 100*stride)
		go func() {
			for s.Put(t.Context(), []change.Event{{Kind: change.Insert, Rows: make([]byte, stride)}}) == nil {
				continue
			}
		}()
		c := s.Attach()
		for looked := range 10 {
			synctest.Wait()
			view := c.Peek(looked)
			if len(view.Events) == 0 || len(view.Events) > 2 || view.Stalled {
				t.Fatalf("after %d events the reader is %d ahead, and stalled is %t", looked, len(view.Events), view.Stalled)
			}
		}
	})
}
