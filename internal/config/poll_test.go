package config

import (
	"slices"
	"strings"
	"testing"
)

func TestPolledQueriesEndAtBareSemicolons(t *testing.T) {
	sql := "SELECT ';', 'a\\';', \";\", `;` /* ; */ FROM t -- ;\nWHERE a = '1:2'"
	got, err := parsePolledQueries("a.b: " + sql + ";\n c.d :SELECT 1;")
	if want := []PolledTable{{Schema: "a", Table: "b", Query: sql}, {Schema: "c", Table: "d", Query: "SELECT 1"}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func FuzzPolledQueries(f *testing.F) {
	for _, text := range []string{"SELECT * FROM a.b", "SELECT a.b FROM t WHERE at > '1:2'", "a.b:", "b: SELECT 1", "a.b: SELECT '"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		queries, _ := parsePolledQueries(text)
		for _, q := range queries {
			if q.Schema == "" || q.Table == "" || q.Query == "" || strings.Contains(q.name(), " ") {
				t.Errorf("accepted %+v", q)
			}
		}
	})
}
