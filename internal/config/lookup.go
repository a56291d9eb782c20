package config

import (
	"path"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// table describes the settings. Its parsers are aimed at nothing that is read.
var table = new(draft).settings()

const (
	instancePrefix = "canal.instance."
	globalPrefix   = instancePrefix + "global."
)

func findSetting(match func(setting) bool) (setting, bool) {
	if i := slices.IndexFunc(table, match); i >= 0 {
		return table[i], true
	}
	return setting{}, false
}

// settingByKey finds the setting with this key or alias, in any letter case.
func settingByKey(key string) (setting, bool) {
	return findSetting(func(s setting) bool { return strings.EqualFold(s.key, key) || s.hasAlias(key) })
}

// settingByTOML finds the setting with this TOML name, in any letter case and with - for _.
func settingByTOML(name string) (setting, bool) {
	name = strings.ReplaceAll(name, "-", "_")
	return findSetting(func(s setting) bool { return s.toml != "" && strings.EqualFold(s.toml, name) })
}

func (s setting) hasAlias(key string) bool {
	return slices.ContainsFunc(s.aliases, func(alias string) bool { return strings.EqualFold(alias, key) })
}

// globalKey turns canal.instance.<destination>.lazy and its kin into the key that it overrides.
func globalKey(key, destination string) (string, bool) {
	rest, ok := strings.CutPrefix(key, instancePrefix+destination+".")
	if !ok {
		return "", false
	}
	if _, taken := settingByKey(key); taken || isUnneeded(key) {
		return "", false
	}
	if s, known := settingByKey(globalPrefix + rest); known {
		return s.key, true
	}
	return globalPrefix + rest, isUnneeded(globalPrefix + rest)
}

func overridesAny(key string, destinations []string) bool {
	return slices.ContainsFunc(destinations, func(name string) bool {
		_, ok := globalKey(key, name)
		return ok
	})
}

// knownNames lists the names that a file in the given format may use.
func knownNames(inTOML bool) []string {
	var all []string
	for _, s := range table {
		if !inTOML {
			all = append(all, s.key)
		} else if s.toml != "" {
			all = append(all, s.toml)
		}
	}
	if !inTOML {
		for _, group := range unneeded {
			all = append(all, group.keys...)
		}
	}
	return all
}

// nearest returns the candidate that takes the fewest edits to reach, and their number.
func nearest(name string, candidates []string) (best string, edits int) {
	const longestKey, editsToMove = 100, 3
	name = strings.ToLower(name[:min(len(name), longestKey)])
	for i, candidate := range candidates {
		n := levenshtein.ComputeDistance(name, strings.ToLower(candidate))
		if path.Ext("."+name) == path.Ext("."+candidate) { // the right name under the wrong table
			n = min(n, editsToMove)
		}
		if i == 0 || n < edits {
			best, edits = candidate, n
		}
	}
	return best, edits
}
