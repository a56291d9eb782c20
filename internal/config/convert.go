package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

const backupExt = ".bak"

// A Conversion is one properties file and the TOML file that replaced it.
type Conversion struct {
	From, To string
	// Backup is the new name of From.
	Backup string
	// Warnings are about an instance file; those about the server's are in Server.
	Warnings []string

	content []byte
	mode    fs.FileMode
}

// Convert writes a TOML file for each properties file in the conf directory, and renames the original.
// Placeholders stay placeholders, and nothing from the environment is written. No file is overwritten.
func (s *Server) Convert() ([]Conversion, error) {
	conversions, err := s.planConversions()
	if err != nil {
		return nil, err
	}
	if len(conversions) == 0 {
		return nil, fmt.Errorf("%s has no properties file left to convert", s.Dir)
	}
	for _, c := range conversions {
		if _, err := os.Lstat(c.Backup); err == nil {
			return nil, fmt.Errorf("%s exists, and would be overwritten; move it away first", c.Backup)
		}
	}
	for i, c := range conversions {
		if err := c.apply(); err != nil {
			// The formats may be mixed, so what is done so far is valid.
			return conversions[:i], fmt.Errorf("%w; %s is unchanged, so put that right and convert again", err, c.From)
		}
	}
	return conversions, nil
}

func (s *Server) planConversions() ([]Conversion, error) {
	serverFile, err := readServerFile(s.Dir)
	if err != nil {
		return nil, err
	}
	names, err := s.scan()
	if err != nil {
		return nil, err
	}
	files := stack{serverFile}
	for _, name := range names {
		for _, stem := range s.instanceStems(name) {
			file, err := readInstanceLayer(stem)
			if err != nil {
				return nil, err
			}
			file.overrides = stem != s.instanceStem(name)
			files = append(files, file)
		}
	}
	placeholders, needed := files.placeholders(), files.neededByPlaceholders()
	destinations := slices.Concat(names, s.listed)
	var conversions []Conversion
	for _, file := range files {
		if file.inTOML {
			continue
		}
		c := Conversion{From: file.origin, To: strings.TrimSuffix(file.origin, propertiesExt) + tomlExt, Backup: file.origin + backupExt}
		if file != serverFile {
			c.Warnings = slices.Concat(file.warnings, file.unknownKeys(placeholders, nil))
		}
		kept := file.only(func(key string) bool {
			return needed[key] || changesSetting(key, file, serverFile) || overridesAny(key, destinations)
		})
		if c.content, c.mode, err = kept.toTOML(); err != nil {
			return nil, err
		}
		conversions = append(conversions, c)
	}
	return conversions, nil
}

// neededByPlaceholders returns the keys that the settings worth keeping refer to, directly or not.
func (files stack) neededByPlaceholders() map[string]bool {
	needed := map[string]bool{}
	for {
		var kept stack
		for _, file := range files {
			kept = append(kept, file.only(func(key string) bool { return needed[key] || changesSetting(key, file, files[0]) }))
		}
		more := kept.placeholders()
		if len(more) == len(needed) {
			return needed
		}
		needed = more
	}
}

// changesSetting reports whether leaving key out of file could change a setting.
func changesSetting(key string, file, serverFile *layer) bool {
	s, known := settingByKey(key)
	if !known || file.overrides {
		return known
	}
	isDefault := func(l *layer) bool {
		e, written := l.entries[key]
		switch {
		case e.text == "":
			return !written || !s.value.emptyCounts
		case key == keyDataDir && e.text == "${"+keyConfDir+"}":
			return !changesSetting(keyConfDir, serverFile, serverFile)
		}
		return !s.value.defaultCounts && fmt.Sprint(s.native(e.text)) == fmt.Sprint(s.native(s.fallback))
	}
	// Even a default matters where it hides the server file's value.
	return !isDefault(file) || !isDefault(serverFile)
}

func (c Conversion) apply() error {
	original, err := os.Stat(c.From)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(c.To, os.O_WRONLY|os.O_CREATE|os.O_EXCL, c.mode&original.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = file.Write(c.content)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(c.From, c.Backup)
	}
	if err != nil {
		os.Remove(c.To)
	}
	return err
}
