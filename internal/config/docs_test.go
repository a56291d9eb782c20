package config

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the tables in docs/settings.md")

func TestManualIsCurrent(t *testing.T) {
	const page, marker = "../../docs/settings.md", "<!-- The rest is generated: go test ./internal/config -run Manual -update -->\n"
	got := string(must(os.ReadFile(page))(t))
	prose, _, _ := strings.Cut(got, marker)
	want := prose + marker + reference()
	if *update {
		if err := os.WriteFile(page, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if got != want {
		t.Error("docs/settings.md is out of date; run go test ./internal/config -run Manual -update")
	}
}

func code(texts ...string) string {
	return strings.ReplaceAll("`"+strings.Join(texts, "`, `")+"`", "``", "")
}

func reference() string {
	var server, instance, refused, quiet string
	for _, s := range table {
		keys := code(append([]string{s.key}, s.aliases...)...)
		row := fmt.Sprintf("| %s | %s | %s | %s |\n", keys, code(s.toml), code(s.fallback), s.doc)
		switch {
		case s.toml == "":
			refused += fmt.Sprintf("| %s | %s | %s |\n", keys, code(s.fallback), s.doc)
		case s.scope == serverScope:
			server += row
		default:
			instance += row
		}
	}
	for _, group := range unneeded {
		quiet += fmt.Sprintf("| %s | %s. |\n", code(group.keys...), group.why)
	}
	const header = "\n\n| Key | TOML | Default | Meaning |\n|---|---|---|---|\n"
	return "\n## Server settings" + header + server +
		"\n## Instance settings" + header + instance +
		"\n## Not supported\n\nAny value other than an empty one or the one shown stops start-up.\n\n| Key | Accepted | Feature |\n|---|---|---|\n" + refused +
		"\n## Accepted without effect\n\n| Keys | Why |\n|---|---|\n" + quiet
}

func TestNamesAreUnique(t *testing.T) {
	seen := map[string]bool{}
	for _, s := range table {
		for _, name := range append(slices.Compact([]string{s.key, s.toml}), s.aliases...) {
			if name = strings.ToLower(name); name != "" && seen[name] {
				t.Errorf("%s names two settings", name)
			}
			seen[name] = true
		}
	}
}
