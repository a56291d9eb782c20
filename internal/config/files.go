package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	serverStem    = "canal"
	instanceStem  = "instance"
	propertiesExt = ".properties"
	tomlExt       = ".toml"
	// rawTable is the TOML table that holds keys in Canal's spelling.
	rawTable = "properties"
)

var extensions = []string{propertiesExt, tomlExt}

// readLayer reads stem.properties or stem.toml. Without either, it returns fs.ErrNotExist.
func readLayer(stem string) (*layer, error) {
	var file string
	var content []byte
	for _, ext := range extensions {
		data, err := os.ReadFile(stem + ext)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return nil, fmt.Errorf("%w; make it a file that this user can read", err)
		case file != "":
			return nil, fmt.Errorf("%s and %s both exist, so edits to one would be ignored; remove or rename one of them", file, stem+ext)
		}
		file, content = stem+ext, data
	}
	if file == "" {
		return nil, fs.ErrNotExist
	}
	return parseLayer(file, content)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func parseLayer(file string, content []byte) (*layer, error) {
	// Bytes that are not UTF-8 become U+FFFD: harmless in a comment, and refused in a value.
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(content))
	if err != nil || strings.ContainsRune(text, 0) {
		return nil, fmt.Errorf("%s: not readable as text; save it as UTF-8", file)
	}
	text = lineEnds.Replace(text)
	l := newLayer(file)
	if l.inTOML = strings.HasSuffix(file, tomlExt); l.inTOML {
		return l, l.readTOML(text)
	}
	return l, l.readProperties(text)
}

var (
	trailingComment = regexp.MustCompile(`(^|[\s\p{Z}])[#＃].*`)
	quoted          = regexp.MustCompile(`^(".*"|'.*')$`)
	lineKey         = regexp.MustCompile(`^[\w.]+`)
	commentRunsOn   = regexp.MustCompile(`^[^']*('[^']*'[^']*)*(--|#).*\\$`)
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
	props, err := loader.LoadBytes([]byte(strings.Join(lines, "\n") + "\n"))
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
	var s setting
	for i, line := range lines {
		if i == 0 || !s.value.sql || !strings.HasSuffix(lines[i-1], `\`) {
			s, _ = settingByKey(lineKey.FindString(line))
			if s.value.once && written[s.key] {
				return fmt.Errorf("%s: %s: set twice, so the first would be ignored; put all of its items in one value", l.origin, s.key)
			}
			written[s.key] = true
		}
		if s.value.sql && commentRunsOn.MatchString(line) && !strings.HasSuffix(line, `\n\`) {
			return fmt.Errorf("%s: %s: the comment in line %d would hide the lines that are joined to it; remove it", l.origin, s.key, i+1)
		}
	}
	return nil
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

func (l *layer) readTOML(text string) error {
	var root map[string]any
	meta, err := toml.Decode(text, &root)
	if err != nil {
		return l.tomlError(err)
	}
	for _, key := range meta.Keys() {
		var node any = root
		for _, part := range key {
			parent, _ := node.(map[string]any)
			node = parent[part]
		}
		if _, isTable := node.(map[string]any); isTable {
			continue
		}
		if err := l.putTOML(strings.Join(key, "."), node); err != nil {
			return err
		}
	}
	return nil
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
