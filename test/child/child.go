// Package child runs the programs that tests depend on. On Linux no child
// outlives the test process, even one that panics or is killed.
package child

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

const (
	readyTimeout = 90 * time.Second
	stopTimeout  = 60 * time.Second
)

// Run waits for cmd and returns all that it printed, which an error quotes too.
func Run(cmd *exec.Cmd) (string, error) {
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%.300s: %w\n%s", cmd, err, output)
	}
	return string(output), err
}

// Process is a started program.
type Process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	result error // set before exited closes
}

// Start runs cmd and appends all its output to the file at logPath.
func Start(cmd *exec.Cmd, logPath string) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = dieWithParent()

	p := &Process{cmd: cmd, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The kernel ties the child to the thread that forked it, not to the process.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.result = cmd.Wait()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Pid is the operating system's id for the process.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Await polls ready until it returns nil. It gives up if the process exits first.
func (p *Process) Await(ready func() error) error {
	deadline := time.After(readyTimeout)
	for {
		err := ready()
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return fmt.Errorf("%s ended before it was ready: %s", p.cmd.Path, p.cmd.ProcessState)
		case <-deadline:
			return fmt.Errorf("%s is not ready after %s: %w", p.cmd.Path, readyTimeout, err)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Wait returns once the process has ended, with an error unless its status was 0.
func (p *Process) Wait() error {
	<-p.exited
	return p.result
}

// Stop sends SIGTERM and waits. It fails unless the process ends with status 0.
func (p *Process) Stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has ended already
	select {
	case <-p.exited:
		return p.result
	case <-time.After(stopTimeout):
		p.Kill()
		return fmt.Errorf("%s still ran %s after SIGTERM", p.cmd.Path, stopTimeout)
	}
}

// Kill ends the process as a crash would, and waits until it is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended already
	<-p.exited
}
