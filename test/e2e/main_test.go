// Package e2e tests the real binary against real database servers, through
// nothing but its conf directory, its port and its log.
package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/canal-server/canal-server/test/rig"
	"github.com/canal-server/canal-server/test/verify"
)

func TestMain(m *testing.M) {
	if _, err := rig.Binary(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
	for _, spare := range spares.list {
		spare.db.Close()
	}
}

var must, eventually = verify.NoError, verify.Eventually(30 * time.Second)

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func placeFile(t *testing.T, path, content string) {
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o755))
}

// filesUnder lists the files in a directory and in its subdirectories.
