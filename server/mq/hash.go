package mq

import (
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/twmb/murmur3"

	"github.com/canal-server/canal-server/internal/change"
)

// javaHash is String.hashCode, which runs over UTF-16 code units.
func javaHash(text []byte) (h int32) {
	for _, r := range string(text) {
		if r > 0xffff {
			high, low := utf16.EncodeRune(r)
			h, r = 31*h+high, low
		}
		h = 31*h + r
	}
	return h
}

func partitionOf(hash int32, partitions int) int {
	return int(max(int64(hash), -int64(hash)) % int64(partitions))
}

// hashedColumns finds the columns that a rule names, and lists the names that match none.
func hashedColumns(table *change.Table, names []string, ignoreCase bool) (columns []int, missing []string) {
	byKey := slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, "$pk$") })
	if !byKey {
		missing = slices.Clone(names)
	}
	for i, column := range table.Columns {
		named := func(name string) bool {
			return name == column.Name || ignoreCase && strings.EqualFold(name, column.Name)
		}
		if !column.Withheld && (byKey && column.Key || !byKey && slices.ContainsFunc(names, named)) {
			columns, missing = append(columns, i), slices.DeleteFunc(missing, named)
		}
	}
	return columns, missing
}

// hashRow combines the text of the current row's columns. NULL counts as empty.
func hashRow(rows *change.RowReader, columns []int, scratch *[]byte) (hash int32, err error) {
	for _, i := range columns {
		if image := rows.Latest(i); image != nil && !image.IsNull(i) {
			if *scratch, err = image.AppendText((*scratch)[:0], i); err != nil {
				return 0, err
			}
			hash ^= javaHash(*scratch)
		}
	}
	return hash, nil
}

func (s *Spread) variesByRow() bool {
	return s.By == "primary_key" || s.By == "column" || s.By == "random"
}

func (s *Spread) hash(text []byte) int32 {
	if s.Murmur3 {
		const maxwellsSeed = 25342
		return int32(murmur3.SeedSum32(maxwellsSeed, text))
	}
	return javaHash(text)
}
