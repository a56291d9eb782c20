package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Command prepares a subcommand on the server's conf directory.
func (s *Server) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.command[0], slices.Concat(args, []string{"--conf", s.ConfDir})...)
	cmd.Env = append(os.Environ(), "TZ=UTC")
	return cmd
}

// Run runs a subcommand with some typed input, and returns all that it printed.
func (s *Server) Run(input string, args ...string) (string, error) {
	cmd := s.Command(args...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// Snapshot runs "canal-server snapshot", and returns all that it printed. The end of ctx kills it.
func (s *Server) Snapshot(ctx context.Context, args ...string) (string, error) {
	var output strings.Builder
	cmd := s.Command(append([]string{"snapshot"}, args...)...)
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })()
	if err := cmd.Wait(); err != nil {
		return output.String(), fmt.Errorf("snapshot %q: %w\n%s", args, err, &output)
	}
	return output.String(), nil
}
