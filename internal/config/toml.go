package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"
)

// rawTable is the TOML table that holds keys in Canal's spelling.
const rawTable = "properties"

func (l *layer) readTOML(text string) error {
	var root map[string]any
	meta, err := toml.Decode(text, &root)
	if err != nil {
		return l.tomlError(err)
	}
	for _, key := range meta.Keys() {
		var node any = root
		for i, part := range key {
			parent, _ := node.(map[string]any)
			node = parent[part]
			name := strings.Join(key[:i+1], ".")
			if _, known := settingByTOML(name); known && isTable(node) {
				return entry{origin: l.origin, name: name}.fail(errors.New("takes a value, not a table; write it as text in 'single quotes', or as an array of those"))
			}
		}
		if isTable(node) {
			continue
		}
		if err := l.putTOML(strings.Join(key, "."), node); err != nil {
			return err
		}
	}
	return nil
}

func isTable(node any) bool {
	_, is := node.(map[string]any)
	return is
}

// tomlError leaves out the library's message, which may quote a value.
func (l *layer) tomlError(err error) error {
	var syntax toml.ParseError
	errors.As(err, &syntax)
	place := fmt.Sprintf("line %d", syntax.Position.Line)
	if _, known := settingByTOML(syntax.LastKey); known {
		place += ", at " + syntax.LastKey
	}
	return fmt.Errorf("%s: %s: not valid TOML; set each key once, write true and false in lower case, "+
		"put text in 'single quotes', and use no full-width signs or no-break spaces outside them", l.origin, place)
}

func (l *layer) putTOML(name string, node any) error {
	key := strings.TrimPrefix(name, rawTable+".")
	s, known := settingByTOML(name)
	if !known {
		s, known = settingByKey(key)
	}
	separator := ","
	if s.value.sql {
		separator = "\n;" // an item may end in a comment
	}
	text, ok := tomlText(node, separator)
	_, isString := node.(string)
	if isList := s.value.native != nil; known && (!ok || s.value.secret && !isString && !isList) {
		return entry{origin: l.origin, name: name}.fail(errors.New("this type of value does not fit; put text in 'single quotes', and write numbers without a fraction"))
	}
	if !known {
		l.put(key, name, text)
		return nil
	}
	if !s.value.verbatim {
		text = trim(text)
	}
	return l.putSetting(s, name, text)
}

// tomlText spells a TOML value as a properties file would.
func tomlText(node any, separator string) (string, bool) {
	switch v := node.(type) {
	case string:
		return v, true
	case bool:
		return strconv.FormatBool(v), true
	case int64:
		return strconv.FormatInt(v, 10), true
	case []any:
		items := make([]string, len(v))
		for i, item := range v {
			var ok bool
			if items[i], ok = tomlText(item, separator); !ok {
				return "", false
			}
		}
		return strings.Join(items, separator), true
	}
	return "", false
}
