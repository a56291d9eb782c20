package child

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
)

// Service is a program that tests stop, kill and start again. Its zero value is stopped.
type Service struct {
	process *Process
}

// Spawn starts cmd, as Start does.
func (s *Service) Spawn(cmd *exec.Cmd, logPath string) (err error) {
	s.process, err = Start(cmd, logPath)
	return err
}

// Launch starts cmd and waits until it is ready. Failing that, it kills it and quotes its log.
func (s *Service) Launch(cmd *exec.Cmd, logPath string, ready func() error) error {
	if err := s.Spawn(cmd, logPath); err != nil {
		return err
	}
	if err := s.Await(ready); err != nil {
		s.Kill()
		log, _ := os.ReadFile(logPath) // only to explain
		return fmt.Errorf("%w\n%s", err, log)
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

// CloseAfter closes a server when the test ends.
func CloseAfter(tb testing.TB, server io.Closer) {
	tb.Cleanup(func() {
		if err := server.Close(); err != nil {
			tb.Error(err)
		}
	})
}
