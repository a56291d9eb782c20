package config

import (
	"bytes"
	"fmt"
	"io/fs"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/BurntSushi/toml"
)

// native gives the TOML form of the setting's text.
func (s setting) native(text string) any {
	if s.value.native == nil || strings.Contains(text, "${") {
		return text
	}
	return s.value.native(text)
}

// A literal is a string written in single quotes, which spares a pattern doubled backslashes.
type literal string

func (l literal) MarshalTOML() ([]byte, error) { return []byte("'" + l + "'"), nil }

// toTOML spells the layer in the order of the table. The mode is private if it may hold a secret.
func (l *layer) toTOML() ([]byte, fs.FileMode, error) {
	var w tomlWriter
	mode := fs.FileMode(0o644)
	for _, s := range table {
		if e, ok := l.entries[s.key]; ok && s.toml != "" {
			section, name := "", s.toml
			if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
				section, name = name[:dot], name[dot+1:]
			}
			w.add(section, name, s.native(e.text), strings.ReplaceAll(s.doc, "`", ""))
		}
	}
	for _, key := range l.keys {
		e := l.entries[key]
		if strings.ContainsRune(e.text, utf8.RuneError) {
			return nil, 0, e.fail(errEncoding)
		}
		s, known := settingByKey(key)
		if s.toml == "" {
			w.add(rawTable, key, e.text, "")
		}
		if s.value.secret || !known {
			mode = 0o600
		}
	}
	content, err := w.bytes()
	return content, mode, err
}

// A tomlWriter gathers keys by section, in order of first use.
type tomlWriter struct {
	sections []string
	pairs    map[string][]tomlPair
}

type tomlPair struct {
	name, comment string
	value         any
}

func (w *tomlWriter) add(section, name string, value any, comment string) {
	if w.pairs == nil {
		w.sections, w.pairs = []string{""}, map[string][]tomlPair{"": nil}
	}
	if _, ok := w.pairs[section]; !ok {
		w.sections = append(w.sections, section)
	}
	if s, ok := value.(string); ok && strings.Contains(s, `\`) && !strings.Contains(s, "'") && !strings.ContainsFunc(s, unicode.IsControl) {
		value = literal(s)
	}
	w.pairs[section] = append(w.pairs[section], tomlPair{name, comment, value})
}

func (w *tomlWriter) bytes() ([]byte, error) {
	var out bytes.Buffer
	for _, section := range w.sections {
		if section != "" {
			fmt.Fprintf(&out, "\n[%s]\n", section)
		}
		for _, p := range w.pairs[section] {
			if p.comment != "" {
				fmt.Fprintf(&out, "# %s\n", p.comment)
			}
			if err := toml.NewEncoder(&out).Encode(map[string]any{p.name: p.value}); err != nil {
				return nil, fmt.Errorf("write %s as TOML: %w", p.name, err)
			}
		}
	}
	return bytes.TrimLeft(out.Bytes(), "\n"), nil
}
