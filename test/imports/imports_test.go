// Package imports holds the direction of imports that docs/architecture.md states.
package imports

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/canal-server/canal-server/"

// layers says what each may import besides itself. A package is in the layer that has the longest part of its path.
var layers = map[string][]string{
	"cmd":             {"deploy", "server", "instance", "store", "protocol", "internal/config", "internal", "internal/change"},
	"server":          {"instance", "store", "protocol", "proto", "internal/config", "internal", "internal/change"},
	"instance":        {"store", "internal", "internal/change"},
	"store":           {"internal", "internal/change"},
	"protocol":        {"proto", "internal/change"},
	"internal/config": {"protocol", "internal"},
	"internal":        {"internal/change"},
	"internal/change": nil,
	"proto":           nil,
	"deploy":          nil,
	"test/rig":        {"test", "proto"},
}

func layerOf(pkg string) string {
	for ; strings.Contains(pkg, "/"); pkg = path.Dir(pkg) {
		if _, found := layers[pkg]; found {
			break
		}
	}
	return pkg
}

func mayImport(from, to string) bool {
	switch {
	case from == "instance/filter" && to == "protocol/maxwell": // Maxwell's rules match values as its format spells them
		return true
	case strings.HasPrefix(from, "server/") && (to == "server" || to == "internal/config"): // an outlet takes options of its own
		return false
	}
	from, to = layerOf(from), layerOf(to)
	return from == "test" || from == to || slices.Contains(layers[from], to)
}

func TestImportsRunOneWay(t *testing.T) {
	tree, checked := os.DirFS("../.."), 0
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join("../..", name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			if imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ours {
				if checked++; !mayImport(path.Dir(name), imported) {
					t.Errorf("%s imports %s; move what both need to a lower package, or pass it in as an option", name, imported)
				}
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports of %s: %v", checked, module, err)
	}
}
