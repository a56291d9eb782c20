package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	serverStem    = "canal"
	instanceStem  = "instance"
	propertiesExt = ".properties"
	tomlExt       = ".toml"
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
