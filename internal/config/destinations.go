package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// Destinations returns the names that should be running now. With auto scan, those are
// the directories that hold an instance file, listed or not; without it, the listed ones.
func (s *Server) Destinations() ([]string, error) {
	if !s.AutoScan {
		return slices.Clone(s.listed), nil
	}
	return s.scan()
}

func (s *Server) scan() ([]string, error) {
	entries, err := os.ReadDir(s.Dir)
	if err != nil {
		return nil, fmt.Errorf("scan for destinations: %w", err)
	}
	var found []string
	for _, e := range entries {
		if name := e.Name(); name != "spring" && checkName(name) == nil && s.hasInstanceFile(name) {
			found = append(found, name)
		}
	}
	return found, nil
}

// hasInstanceFile counts a listed directory that cannot be entered, so that Instance gets to say why.
func (s *Server) hasInstanceFile(name string) bool {
	return slices.ContainsFunc(extensions, func(ext string) bool {
		_, err := os.Stat(s.instanceStem(name) + ext)
		return err == nil || errors.Is(err, fs.ErrPermission) && slices.Contains(s.listed, name)
	})
}

// Fingerprint returns text that changes when the content or the time of one of the destination's files does.
func (s *Server) Fingerprint(name string) string {
	if checkName(name) != nil {
		return ""
	}
	var fingerprint string
	for _, stem := range s.instanceStems(name) {
		for _, ext := range extensions {
			if info, err := os.Stat(stem + ext); err == nil {
				// A file that cannot be read counts as empty until it can.
				content, _ := os.ReadFile(stem + ext)
				fingerprint += fmt.Sprintf("%s %d %x;", info.Name(), info.ModTime().UnixNano(), sha256.Sum256(content))
			}
		}
	}
	return fingerprint
}

func (s *Server) instanceStem(name string) string {
	return filepath.Join(s.Dir, name, instanceStem)
}

// instanceStems adds those of the subscriptions that have a file.
func (s *Server) instanceStems(name string) []string {
	stems := []string{s.instanceStem(name)}
	for _, subscription := range s.subscriptionFiles(name) {
		stems = append(stems, s.subscriptionStem(name, subscription))
	}
	return stems
}

// checkName keeps a destination's name from becoming a path.
func checkName(name string) error {
	const longestFileName = 255
	if name == "" || len(name) > longestFileName || name[0] == '.' || strings.ContainsAny(name, `/\`) || strings.ContainsFunc(name, unicode.IsControl) {
		return errors.New("use the plain name of a directory in conf, with no slash and no leading dot")
	}
	return nil
}
