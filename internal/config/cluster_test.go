package config

import (
	"fmt"
	"testing"
)

func TestConnectStrings(t *testing.T) {
	for text, want := range map[string]string{
		"a":                       "[a:2181] ",
		"a:1, b:2/":               "[a:1 b:2] ",
		"a:1,b/team/cdc/":         "[a:1 b:2181] /team/cdc",
		"a:1/canal;b:2,c:3/canal": "[a:1 b:2 c:3] /canal",
		"/canal":                  "write ZooKeeper's host:port before the root",
	} {
		var cluster Cluster
		err := connectString(&cluster).set(text)
		got := fmt.Sprint(cluster.Servers, " ", cluster.Root)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
}
