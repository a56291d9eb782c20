// Package e2e tests the real binary against real database servers, through
// nothing but its conf directory, its port and its log.
package e2e

import (
	"fmt"
	"os"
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
