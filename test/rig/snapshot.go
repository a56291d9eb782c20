package rig

import (
	"context"
	"fmt"
	"slices"
	"strings"

	canalpb "github.com/canal-server/canal-server/proto"
)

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

// IsSnapshot reports whether the entry is marked as rows that a table already had.
func (e Entry) IsSnapshot() bool {
	return slices.ContainsFunc(e.Header.GetProps(), func(p *canalpb.Pair) bool { return p.GetKey() == "snapshot" && p.GetValue() == "true" })
}
