package rig

import (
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

// Run runs one with some typed input, and returns all that it printed.
func (s *Server) Run(input string, args ...string) (string, error) {
	cmd := s.Command(args...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	return string(output), err
}
