package cache

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/canal-server/canal-server/test/child"
)

// UnpackDebian fetches packages into dir. Unlike installing them, that needs no root and starts no service.
func UnpackDebian(ctx context.Context, dir string, packages ...string) error {
	fmt.Fprintf(os.Stderr, "Unpacking Debian's %s into %s\n", strings.Join(packages, ", "), dir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	const script = `apt-get download "$@"; for archive in *.deb; do dpkg -x "$archive" .; rm "$archive"; done`
	unpack := exec.CommandContext(ctx, "sh", append([]string{"-ec", script, "sh"}, packages...)...)
	unpack.Dir = dir
	if _, err := child.Run(unpack); err != nil {
		return fmt.Errorf("%w\nrun apt-get update", err)
	}
	return nil
}
