package child

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Service is a program that tests stop, kill and start again, with a scratch directory that holds its log.
type Service struct {
	scratch string
	process *Process
}

// NewService makes the directory, which lasts until Close, and starts nothing.
func NewService(name string) (Service, error) {
	scratch, err := os.MkdirTemp("", name+"-")
	return Service{scratch: scratch}, err
}

// Path names a file in the scratch directory, or with "" the directory itself.
func (s *Service) Path(name string) string { return filepath.Join(s.scratch, name) }

// WriteLines creates or replaces a file in the scratch directory.
func (s *Service) WriteLines(name string, lines ...string) error {
	if err := os.MkdirAll(filepath.Dir(s.Path(name)), 0o755); err != nil {
		return err
	}
	return os.WriteFile(s.Path(name), []byte(strings.Join(lines, "\n")+"\n"), 0o600)
}

const logName = "output.log"

// Log is all that the program has printed, across restarts.
func (s *Service) Log() string {
	log, _ := os.ReadFile(s.Path(logName)) // absent before the first start
	return string(log)
}

// Launch starts cmd and waits until it is ready. Failing that, it kills it and quotes its log.
func (s *Service) Launch(cmd *exec.Cmd, ready func() error) (err error) {
	if s.process, err = Start(cmd, s.Path(logName)); err != nil {
		return err
	}
	if err := s.Await(ready); err != nil {
		s.process.Kill() // Stop can still tell how it ended
		return fmt.Errorf("%w\n%s", err, s.Log())
	}
	return nil
}

// Await polls ready until it returns nil. It gives up if the running program exits first.
func (s *Service) Await(ready func() error) error { return s.process.Await(ready) }

// Pid identifies the running program's process.
func (s *Service) Pid() int { return s.process.Pid() }

// Stop sends SIGTERM if the program runs, and fails unless it then ends with status 0.
func (s *Service) Stop() error {
	process := s.process
	if s.process = nil; process == nil {
		return nil
	}
	return process.Stop()
}

// Kill ends the program, if it runs, as a crash would.
func (s *Service) Kill() {
	if s.process != nil {
		s.process.Kill()
		s.process = nil
	}
}

// Close kills the program and removes the scratch directory.
func (s *Service) Close() error {
	s.Kill()
	return os.RemoveAll(s.scratch)
}

// ErrUnavailable means that this machine lacks a program and cannot fetch it.
var ErrUnavailable = errors.New("not available here")

// Require skips the test if err is ErrUnavailable, and fails it for any other.
func Require(tb testing.TB, err error) {
	tb.Helper()
	if errors.Is(err, ErrUnavailable) {
		tb.Skip(err)
	} else if err != nil {
		tb.Fatal(err)
	}
}

// CloseAfter closes a server when the test ends.
func CloseAfter(tb testing.TB, server io.Closer) {
	tb.Cleanup(func() {
		if err := server.Close(); err != nil {
			tb.Error(err)
		}
	})
}
