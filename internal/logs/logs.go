// Package logs writes slog records in Canal's line format, to a stream or to Canal's tree of log files.
//
// A record is always exactly one line: text from a client or a database cannot forge another.
package logs

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
)

// DestinationKey is the attribute that, given to Logger.With, sends records to that destination's file.
const DestinationKey = "destination"

// New returns a logger that writes every record to w.
func New(w io.Writer, level slog.Level) *slog.Logger {
	return newLogger(level, func(_ string, _ time.Time, line []byte) error {
		_, err := w.Write(line)
		return err
	})
}

// A writeFunc stores one line. Calls never overlap.
type writeFunc func(destination string, at time.Time, line []byte) error

func newLogger(level slog.Level, write writeFunc) *slog.Logger {
	out := &output{write: write}
	return slog.New(handler{out: out, text: slog.NewTextHandler(&out.attrs, &slog.HandlerOptions{Level: level})})
}

// An output is shared by all the loggers derived from one.
type output struct {
	mu    sync.Mutex
	attrs bytes.Buffer
	write writeFunc
}

// A handler leaves attributes, with their groups and quoting, to slog's text handler.
type handler struct {
	out         *output
	text        slog.Handler
	destination string
}

func (h handler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.text.Enabled(ctx, level)
}

func (h handler) WithGroup(name string) slog.Handler {
	h.text = h.text.WithGroup(name)
	return h
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	var others []slog.Attr
	for _, a := range attrs {
		if a.Key == DestinationKey {
			h.destination = a.Value.Resolve().String()
		} else {
			others = append(others, a)
		}
	}
	h.text = h.text.WithAttrs(others)
	return h
}

func (h handler) Handle(ctx context.Context, r slog.Record) error {
	// What the text handler writes before the attributes of a record with no time and no message.
	const blankRecord = `level=INFO msg=""`
	blank := r
	blank.Time, blank.Level, blank.Message = time.Time{}, slog.LevelInfo, ""
	thread := "main"
	if h.destination != "" {
		thread = "destination = " + escape(h.destination)
	}

	h.out.mu.Lock()
	defer h.out.mu.Unlock()
	h.out.attrs.Reset()
	if err := h.text.Handle(ctx, blank); err != nil {
		return err
	}
	line := fmt.Appendf(nil, "%s [%s] %-5s canal-server - %s%s", r.Time.Format("2006-01-02 15:04:05.000"),
		thread, r.Level, escape(r.Message), bytes.TrimPrefix(h.out.attrs.Bytes(), []byte(blankRecord)))
	return h.out.write(h.destination, r.Time, line)
}

// escape spells out what would break a line or steer a terminal.
func escape(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
