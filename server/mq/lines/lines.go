// Package lines is the mq.Broker that writes each message as a line, to a file or to standard output.
package lines

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/server/mq"
)

type writer struct {
	file *os.File
	// stored is set for a file on disk, which is synced before each ack.
	stored bool
	lease  func() error
	buffer []byte
}

// Stdout writes to standard output. Lease is checked before each write.
func Stdout(lease func() error) mq.Broker { return &writer{file: os.Stdout, lease: lease} }

// Open appends to a file, which it creates if need be.
func Open(path string, lease func() error) (mq.Broker, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return nil, fmt.Errorf("%w; name an output file that this user can write", err)
	}
	w := &writer{file: file, lease: lease}
	info, err := file.Stat()
	if w.stored = err == nil && info.Mode().IsRegular(); w.stored {
		err = errors.Join(w.dropTornLine(info.Size()), syncDir(filepath.Dir(path)))
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return w, nil
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// dropTornLine removes the part of a message that a crash or a full disk has left. It was never acked, so it comes again.
func (w *writer) dropTornLine(size int64) error {
	start, first := size, byte(0)
	for block, found := make([]byte, 64<<10), false; start > 0 && !found; {
		chunk := block[:min(start, int64(len(block)))]
		if _, err := w.file.ReadAt(chunk, start-int64(len(chunk))); err != nil {
			return err
		}
		end := bytes.LastIndexByte(chunk, '\n')
		if torn := chunk[end+1:]; len(torn) > 0 {
			start, first = start-int64(len(torn)), torn[0]
		}
		found = end >= 0
	}
	switch {
	case start == size:
		return nil
	case first == '{':
		return w.file.Truncate(start)
	}
	_, err := w.file.WriteString("\n") // the text is someone else's
	return err
}

func (*writer) Limits(context.Context, string, mq.Shape) (mq.Limits, error) {
	return mq.Limits{Partitions: 1, MaxSize: math.MaxInt}, nil
}

func (w *writer) Publish(_ context.Context, messages []mq.Message) <-chan error {
	outcome := make(chan error, 1)
	err := w.write(messages)
	if err != nil {
		w.lease = func() error { return err } // or a later batch would overtake this one
	}
	outcome <- err
	return outcome
}

func (w *writer) write(messages []mq.Message) error {
	if err := w.lease(); err != nil || len(messages) == 0 {
		return err
	}
	for _, m := range messages {
		w.buffer = append(append(w.buffer, m.Value...), '\n')
	}
	_, err := w.file.Write(w.buffer)
	const keptBuffer = 4 << 20
	if w.buffer = w.buffer[:0]; cap(w.buffer) > keptBuffer {
		w.buffer = nil
	}
	if err == nil && w.stored {
		return w.file.Sync()
	}
	return err
}

func (*writer) Published(context.Context) (change.Mark, error) { return change.Mark{}, nil }

func (*writer) Ping(context.Context) error { return nil }

func (w *writer) Close() {
	if w.file != os.Stdout {
		w.file.Close()
	}
}
