package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// An entry is a value with the place where it was written.
type entry struct {
	text   string
	origin string
	// name is the key as the operator spelt it.
	name string
	// literal text has no placeholders.
	literal bool
}

func (e entry) describe(problem string) string {
	return fmt.Sprintf("%s: %s: %s", e.origin, e.name, problem)
}

func (e entry) fail(err error) error {
	return fmt.Errorf("%s: %s: %w", e.origin, e.name, err)
}

// A layer is one source of values: a file, the environment or JAVA_OPTS.
type layer struct {
	origin string
	inTOML bool
	// external layers hold much that is not ours.
	external bool
	// overrides marks a subscription's file, in which even a default hides the destination's value.
	overrides bool
	// entries holds a setting under its key in the table, and anything else as written.
	entries  map[string]entry
	keys     []string
	warnings []string
}

func newLayer(origin string) *layer {
	return &layer{origin: origin, entries: map[string]entry{}}
}

// put stores text under key. A later value replaces an earlier one.
func (l *layer) put(key, name, text string) {
	if _, ok := l.entries[key]; !ok {
		l.keys = append(l.keys, key)
	}
	l.entries[key] = entry{text: text, origin: l.origin, name: name}
}

// putSetting stores a value of s, which the layer may already hold under another spelling.
func (l *layer) putSetting(s setting, name, text string) error {
	earlier, repeated := l.entries[s.key]
	switch {
	case text == "" && s.value.emptyCounts && !repeated:
		l.put(s.key, name, text)
	case text == "" && (repeated || s.hasAlias(name) || strings.HasPrefix(s.key, "canal.mq.")): // as in Canal, these then come from the server's file
	case earlier.text == "" || earlier.text == text || earlier.name == name || s.hasAlias(name):
		l.put(s.key, name, text)
	case !s.hasAlias(earlier.name):
		return earlier.fail(fmt.Errorf("also set as %s, to another value; remove one of them", name))
	}
	return nil
}

// only returns the part of l whose keys pass the test.
func (l *layer) only(keep func(key string) bool) *layer {
	part := newLayer(l.origin)
	for _, key := range l.keys {
		if e := l.entries[key]; keep(key) {
			part.keys, part.entries[key] = append(part.keys, key), e
		}
	}
	return part
}

// forDestination returns the overrides of global settings that l holds for one destination.
func (l *layer) forDestination(name string) *layer {
	own := newLayer(l.origin)
	for _, key := range l.keys {
		if global, ok := globalKey(key, name); ok && l.entries[key].text != "" {
			own.put(global, key, l.entries[key].text)
		}
	}
	return own
}

// dropServerSettings removes from an instance file what Canal would not have read there.
func (l *layer) dropServerSettings() {
	l.keys = slices.DeleteFunc(l.keys, func(key string) bool {
		s, known := settingByKey(key)
		if !known || s.scope == instanceScope || s.scope == sharedScope || s.scope == globalScope && l.inTOML {
			return false
		}
		l.warnings = append(l.warnings, l.entries[key].describe("has no effect in an instance file; move it to the server's file"))
		delete(l.entries, key)
		return true
	})
}

// unknownKeys warns of each key that is no setting, no placeholder's, and no override for one of the destinations.
func (l *layer) unknownKeys(placeholders map[string]bool, destinations []string) []string {
	var warnings []string
	place := "at the top"
	for _, key := range l.keys {
		e := l.entries[key]
		s, known := settingByKey(key)
		if known && s.key == key || !known && isUnneeded(key) || placeholders[key] || overridesAny(key, destinations) {
			place = "after " + e.name
			continue
		}
		if l.external && !strings.HasPrefix(key, "canal.") {
			continue
		}
		guess, edits := nearest(e.name, knownNames(l.inTOML))
		if l.inTOML || l.external || edits <= 2 || strings.Contains(key, ".") && e.text != "" {
			warnings = append(warnings, e.describe("unknown setting, ignored; the nearest known one is "+guess))
		} else {
			// This may be a password that slipped onto a line of its own.
			warnings = append(warnings, fmt.Sprintf("%s: a line %s is not a setting, and is ignored; write key = value, or start a comment with #", l.origin, place))
		}
	}
	return warnings
}

// checkLineBreaks refuses SQL that runs on without a backslash, as its first line alone may be valid and let more rows pass.
func (l *layer) checkLineBreaks(placeholders map[string]bool) error {
	for i := 1; i < len(l.keys) && !l.inTOML; i++ {
		key, above := l.keys[i], l.entries[l.keys[i-1]]
		_, known := settingByKey(key)
		if known || isUnneeded(key) || placeholders[key] || strings.HasPrefix(key, "canal.") {
			continue
		}
		if s, _ := settingByKey(l.keys[i-1]); s.value.sql {
			return above.fail(errors.New(`the line after it is not a setting; to go on over several lines, end each but the last with \`))
		}
	}
	return nil
}

// isBlank includes what pasting from a web page brings along, such as no-break and zero-width spaces.
func isBlank(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }

func trim(text string) string { return strings.TrimFunc(text, isBlank) }
