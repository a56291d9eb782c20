package config

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/magiconair/properties"
)

var (
	trailingComment = regexp.MustCompile(`(^|[\s\p{Z}])[#＃].*`)
	quoted          = regexp.MustCompile(`^(".*"|'.*')$`)
	lineKey         = regexp.MustCompile(`^[\w.]+`)
	runsOn          = regexp.MustCompile(`(^|[^\\])(\\\\)*\\$`)
	sqlComment      = regexp.MustCompile(`^[^']*('[^']*'[^']*)*(--|#)`)
	surrogatePair   = regexp.MustCompile(`\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)
	errorLine       = regexp.MustCompile(`Line \d+`)
)

func (l *layer) readProperties(text string) error {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimLeftFunc(line, isBlank)
	}
	if err := l.checkLostItems(lines); err != nil {
		return err
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	props, err := loader.LoadBytes([]byte(joinSurrogates(strings.Join(lines, "\n")) + "\n"))
	if err != nil {
		// The library's message may quote a value.
		return fmt.Errorf(`%s: near %s: a key is missing, or \u is not followed by four hexadecimal digits; write key = value, and \\ for a backslash`,
			l.origin, strings.ToLower(errorLine.FindString(err.Error())))
	}
	for _, name := range props.Keys() {
		text, _ := props.Get(name)
		if err := l.putProperty(trim(name), trim(text)); err != nil {
			return err
		}
	}
	return nil
}

// checkLostItems finds what Java's syntax would drop without a word.
func (l *layer) checkLostItems(lines []string) error {
	written := map[string]bool{}
	for i := 0; i < len(lines); i++ {
		s, known := settingByKey(lineKey.FindString(lines[i]))
		if s.value.once && written[s.key] {
			return fmt.Errorf("%s: %s: set twice, so the first would be ignored; put all of its items in one value", l.origin, s.key)
		}
		written[s.key] = true
		if strings.HasPrefix(lines[i], "#") || strings.HasPrefix(lines[i], "!") {
			continue
		}
		for joined := ""; i+1 < len(lines) && runsOn.MatchString(lines[i]); i++ {
			line := strings.TrimSuffix(lines[i], `\`)
			joined += line
			if s.value.sql && sqlComment.MatchString(line) && !strings.HasSuffix(line, `\n`) || known && !s.value.verbatim && trailingComment.MatchString(joined) {
				return fmt.Errorf("%s: %s: the comment in line %d would hide the lines that are joined to it; remove it", l.origin, s.key, i+1)
			}
			// Without its = a key may be an item, such as the table canal.user.
			key, _, assigns := strings.Cut(lines[i+1], "=")
			if next, isSetting := settingByKey(trim(key)); known && assigns && isSetting {
				return fmt.Errorf(`%s: %s: the \ that ends line %d would hide %s; remove it`, l.origin, s.key, i+1, next.key)
			}
		}
	}
	return nil
}

// joinSurrogates spells out what Java writes as two escapes, since the library reads each half as damage.
func joinSurrogates(text string) string {
	return surrogatePair.ReplaceAllStringFunc(text, func(escapes string) string {
		var character string
		if escapes == `\\` || json.Unmarshal([]byte(`"`+escapes+`"`), &character) != nil {
			return escapes
		}
		return character
	})
}

func (l *layer) putProperty(name, text string) error {
	if i := strings.IndexAny(name+text, "＝："); i >= 0 && i <= len(name) {
		if _, known := settingByKey(trim(name[:i])); known {
			return fmt.Errorf("%s: %s: followed by a full-width sign; type = with the input method set to English", l.origin, trim(name[:i]))
		}
		name = name[:i]
	}
	s, known := settingByKey(name)
	switch {
	case !known:
		l.put(name, name, text)
		return nil
	case !s.value.verbatim:
		if text = trim(trailingComment.ReplaceAllString(text, "")); quoted.MatchString(text) {
			text = text[1 : len(text)-1]
		}
	case quoted.MatchString(text) || trailingComment.MatchString(strings.TrimPrefix(text, "#")):
		l.warnings = append(l.warnings, entry{origin: l.origin, name: name}.describe(
			"quotes and # count as part of this value, as in Canal; remove them if they are not"))
	}
	return l.putSetting(s, name, text)
}
