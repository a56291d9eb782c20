package logs

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"
)

const (
	serverLog   = "canal"
	maxFileMiB  = 512
	keepForDays = 14
)

// Open returns a logger that writes to dir/canal/canal.log and to dir/<destination>/<destination>.log.
// A file is rotated and compressed each day and at 512 MiB, and kept for 14 days.
// A line that cannot be written goes to standard error.
func Open(dir string, level slog.Level) (*slog.Logger, io.Closer, error) {
	t := &tree{dir: dir, files: map[string]*file{}}
	if _, err := t.open(serverLog); err != nil {
		return nil, nil, fmt.Errorf("open the log: %w; choose a log directory that this user can write to", err)
	}
	return newLogger(level, t.write), t, nil
}

type tree struct {
	dir   string
	mu    sync.Mutex
	files map[string]*file
}

type file struct {
	*lumberjack.Logger
	// lastDay is the date of the newest line, or empty if there is none.
	lastDay string
}

func (t *tree) write(name string, at time.Time, line []byte) error {
	if !filepath.IsLocal(name) || filepath.Base(name) != name || name == "." {
		name = serverLog
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	f, err := t.open(name)
	if err == nil {
		err = f.write(at.Format(time.DateOnly), line)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "cannot write the log (%s): %s", escape(err.Error()), line)
	}
	return err
}

func (t *tree) open(name string) (*file, error) {
	if f, ok := t.files[name]; ok {
		return f, nil
	}
	path := filepath.Join(t.dir, name, name+".log")
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	// Left to lumberjack, the file would be unreadable to a log shipper.
	created, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	defer created.Close()
	f := &file{Logger: &lumberjack.Logger{Filename: path, MaxSize: maxFileMiB, MaxAge: keepForDays, LocalTime: true, Compress: true}}
	if info, err := created.Stat(); err == nil && info.Size() > 0 {
		f.lastDay = info.ModTime().Format(time.DateOnly)
	}
	t.files[name] = f
	return f, nil
}

func (f *file) write(day string, line []byte) error {
	if f.lastDay != "" && f.lastDay < day {
		if err := f.Rotate(); err != nil {
			return err
		}
	}
	f.lastDay = max(f.lastDay, day)
	_, err := f.Write(line)
	return err
}

func (t *tree) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	var errs []error
	for _, f := range t.files {
		errs = append(errs, f.Close())
	}
	return errors.Join(errs...)
}
