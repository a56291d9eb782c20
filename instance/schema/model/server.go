package model

import (
	"fmt"
	"strings"
)

// Server holds the facts about a source that decide how it reads DDL and spells types.
type Server struct {
	MariaDB bool
	// Version is major*10000 + minor*100 + patch.
	Version int
	// LowerCaseTableNames is the server variable of that name.
	LowerCaseTableNames int
}

// MySQLSince reports whether the server is MySQL of that Version or later.
func (s Server) MySQLSince(version int) bool { return !s.MariaDB && s.Version >= version }

// Fold returns the form of a name under which the server finds it, and under which a Catalog holds it.
func (s Server) Fold(n Name) Name {
	if s.LowerCaseTableNames == 0 {
		return n
	}
	return Name{Schema: strings.ToLower(n.Schema), Table: strings.ToLower(n.Table)}
}

// Spell returns the server's own name for a definition's character set.
func (s Server) Spell(charset string) string {
	renamed := s.MySQLSince(80030) || s.MariaDB && s.Version >= 100600
	if charset == "utf8mb3" && !renamed {
		return "utf8"
	}
	return charset
}

// ServerOf reads what VERSION() gives.
func ServerOf(version string) (Server, error) {
	var major, minor, patch int
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch); err != nil {
		return Server{}, fmt.Errorf("the server's version %q does not start with three numbers: %w", version, err)
	}
	return Server{MariaDB: strings.Contains(version, "MariaDB"), Version: major*10000 + minor*100 + patch}, nil
}
