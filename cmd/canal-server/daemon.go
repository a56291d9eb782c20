package main

import (
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"
)

// A daemon holds the server's side of its agreement with bin/startup.sh. The zero value does nothing.
type daemon struct {
	pidFile     string
	readyFD     uint
	environFile string
	ownsPIDFile bool
}

func (d *daemon) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&d.pidFile, "pid-file", "", "keep the process id in this `file` while serving")
	flags.UintVar(&d.readyFD, "ready-fd", 0, "once serving, write \"ready\" to this `descriptor` and close it")
	flags.StringVar(&d.environFile, "environ", "", "add the NUL-separated variables in this `file` to the environment")
	flags.Lookup("ready-fd").Hidden = true
	flags.Lookup("environ").Hidden = true
}

// detach keeps the terminal that ran the script from stopping the server.
func (d *daemon) detach() {
	if d.readyFD != 0 {
		signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT)
	}
}

// environ restores the variables that the script's shell did not pass on: dash drops names with dots.
func (d *daemon) environ() ([]string, error) {
	if d.environFile == "" {
		return os.Environ(), nil
	}
	original, err := os.ReadFile(d.environFile)
	if err != nil {
		return nil, fmt.Errorf("read the start script's environment: %w", err)
	}
	return append(strings.Split(string(original), "\x00"), os.Environ()...), nil
}

// announce runs once the port is ours, so a second start that fails never touches the first one's pid file.
func (d *daemon) announce() error {
	if d.pidFile != "" {
		if err := renameio.WriteFile(d.pidFile, fmt.Appendln(nil, os.Getpid()), 0o644); err != nil {
			return fmt.Errorf("write the pid file: %w; let this user write to its directory", err)
		}
		d.ownsPIDFile = true
	}
	if d.readyFD != 0 {
		// A script that is no longer listening is no reason to stop.
		pipe := os.NewFile(uintptr(d.readyFD), "ready")
		fmt.Fprintln(pipe, "ready")
		pipe.Close()
	}
	return nil
}

func (d *daemon) removePIDFile() {
	if d.ownsPIDFile {
		os.Remove(d.pidFile)
	}
}
