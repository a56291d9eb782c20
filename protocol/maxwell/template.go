package maxwell

import (
	"slices"
	"strings"
	"unicode"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/jsontext"
	"github.com/canal-server/canal-server/protocol/record"
)

// A template holds the bytes that a table's records share.
type template struct {
	// all has every column of the row image, and shown those that are delivered.
	all, shown []column
	key        []int
	// shownKey is empty if any of the key is withheld, since the rest would not tell rows apart.
	shownKey []keyPart
	// names opens a record or a key, and arrayNames a key in the other form.
	names, arrayNames, keyColumns []byte
}

type column struct {
	index int
	// name is a comma, the quoted name and a colon.
	name   string
	class  class
	labels []string
	// path names the column in an error.
	path string
}

// keyPart has what stands before a key column's value in each form of record key.
type keyPart struct {
	*column
	inHash, inArray string
}

func templateOf(table *change.Table, camel bool) *template {
	return change.DeriveFor(table, camel, newTemplate)
}

func newTemplate(table *change.Table, camel bool) *template {
	rename := func(name string) string { return name }
	if camel {
		rename = camelCase
	}
	t := &template{key: change.KeyOf(table.Columns), names: jsontext.AppendNames(nil, table.Schema, table.Name)}
	t.arrayNames = append(jsontext.AppendString(append(jsontext.AppendString([]byte("["), table.Schema), ','), table.Name), ',')
	for i := range table.Columns {
		definition := &table.Columns[i]
		c := column{index: i, name: string(jsontext.AppendName(nil, rename(definition.Name))), class: classOf(table, i)}
		if c.class == enum || c.class == set || c.class == shape {
			c.labels, c.path = definition.Members(), table.Schema+"."+table.Name+"."+definition.Name
		}
		t.all = append(t.all, c)
	}
	withheld := func(i int) bool { return table.Columns[i].Withheld }
	if t.shown = t.all; slices.ContainsFunc(t.all, func(c column) bool { return withheld(c.index) }) {
		t.shown = slices.DeleteFunc(slices.Clone(t.all), func(c column) bool { return withheld(c.index) })
	}
	var keyNames []string
	for _, i := range record.KeyOf(table) {
		name := table.Columns[i].Name
		lower := strings.ToLower(name)
		keyNames = append(keyNames, name)
		t.shownKey = append(t.shownKey, keyPart{&t.all[i], string(jsontext.AppendName(nil, "pk."+lower)), ",{" + string(jsontext.AppendName(nil, lower)[1:])})
	}
	t.keyColumns = appendStrings(nil, keyNames)
	return t
}

func appendStrings(dst []byte, texts []string) []byte {
	start := len(dst)
	for _, text := range texts {
		dst = jsontext.AppendString(append(dst, ','), text)
	}
	return jsontext.CloseArray(dst, start)
}

func camelCase(name string) string {
	var out []rune
	raise := false
	for _, r := range strings.Trim(name, "_") {
		if raise && r != '_' {
			out = append(out, unicode.ToUpper(r))
		} else if r != '_' {
			out = append(out, r)
		}
		raise = r == '_'
	}
	return string(out)
}
