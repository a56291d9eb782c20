package lines_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/canal-server/canal-server/server/mq"
	"github.com/canal-server/canal-server/server/mq/lines"
)

func TestAMessageStartsALine(t *testing.T) {
	for before, kept := range map[string]string{
		"": "", "{}\n": "{}\n", `{"a`: "", "{}\n{" + strings.Repeat("x", 200<<10): "{}\n", "{}\n{" + strings.Repeat("x", 64<<10-1): "{}\n", "notes": "notes\n",
	} {
		path := filepath.Join(t.TempDir(), "out")
		if err := os.WriteFile(path, []byte(before), 0o600); err != nil {
			t.Fatal(err)
		}
		broker, err := lines.Open(path, func() error { return nil })
		if err != nil {
			t.Fatal(err)
		}
		err = <-broker.Publish(t.Context(), []mq.Message{{Value: []byte("{1}")}})
		broker.Close()
		if got, _ := os.ReadFile(path); err != nil || string(got) != kept+"{1}\n" {
			t.Errorf("after %.20q: got %.20q, %v", before, got, err)
		}
	}
}
