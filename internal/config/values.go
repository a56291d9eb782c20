package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A value parses one setting's text into its field. Its errors say what to write, and never quote the text.
type value struct {
	set func(text string) error
	// native gives the text's TOML form. It is nil where that is the text itself.
	native func(text string) any
	// secret values make a converted file private.
	secret bool
	// verbatim values may hold anything, so nothing in them is taken for a comment or a slip.
	verbatim bool
	// sql values hold items that are separated by semicolons, and that people spread over several lines.
	sql bool
	// once is set where a second line would be meant to add to the first. Canal's own keys take the last, as in Java.
	once bool
	// emptyCounts is set when empty text is a value, not a request for the default.
	emptyCounts bool
	// defaultCounts is set when writing the default differs from leaving the setting out.
	defaultCounts bool
	// variables are names that look like placeholders, but are left in the text.
	variables []string
}

func parsed[T any](field *T, parse func(string) (T, error)) value {
	return value{set: func(text string) (err error) {
		*field, err = parse(text)
		return err
	}}
}

func text(field *string) value {
	return parsed(field, func(s string) (string, error) { return s, nil })
}

func verbatim(field *string) value {
	v := text(field)
	v.verbatim = true
	return v
}

func once(v value) value {
	v.once = true
	return v
}

func explicit(v value) value {
	v.defaultCounts = true
	return v
}

func sqlItems(v value) value {
	v.verbatim, v.sql = true, true
	return once(v)
}

func password(field *string) value {
	v := verbatim(field)
	v.secret = true
	return v
}

// typed is a value that TOML writes as a T, not as a string.
func typed[T any](parse func(string) (T, error), store func(T) error) value {
	return value{
		set: func(text string) error {
			v, err := parse(text)
			if err != nil {
				return err
			}
			return store(v)
		},
		native: func(text string) any {
			if v, err := parse(text); err == nil {
				return v
			}
			return text
		},
	}
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "on", "yes", "1":
		return true, nil
	case "false", "off", "no", "0":
		return false, nil
	}
	return false, errors.New("write true or false")
}

func boolean(field *bool) value {
	return typed(parseBool, func(b bool) error { *field = b; return nil })
}

func negated(field *bool) value {
	return typed(parseBool, func(b bool) error { *field = !b; return nil })
}

func between(least, most int64) func(string) (int64, error) {
	return func(text string) (int64, error) {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("write a whole number from %d to %d, in plain digits", max(least, 0), most)
		}
		return n, nil
	}
}

func integer(field *int, least, most int64) value {
	return typed(between(least, most), func(n int64) error { *field = int(n); return nil })
}

// integerOrOff stores 0 for a negative number, which is how Canal's users turn things off.
func integerOrOff[T int | int64 | uint32](field *T, most int64) value {
	return typed(between(math.MinInt64, most), func(n int64) error { *field = T(max(n, 0)); return nil })
}

func duration(field *time.Duration, unit time.Duration, least int64) value {
	return typed(between(least, math.MaxInt32), func(n int64) error { *field = time.Duration(n) * unit; return nil })
}

func instant(field *time.Time) value {
	const year1973, year2286 = 1e11, 1e13
	parse := func(text string) (int64, error) {
		ms, err := strconv.ParseInt(text, 10, 64)
		if err != nil || ms > 0 && (ms < year1973 || ms >= year2286) {
			return 0, errors.New("write milliseconds since 1970: 13 digits, such as 1700000000000")
		}
		return ms, nil
	}
	return typed(parse, func(ms int64) error {
		if ms > 0 {
			*field = time.UnixMilli(ms)
		}
		return nil
	})
}

func parseChoice(text string, choices []string) (string, error) {
	for _, c := range choices {
		if strings.EqualFold(c, text) {
			return c, nil
		}
	}
	return "", fmt.Errorf("choose from %s", strings.Join(choices, ", "))
}

func choice(field *string, choices ...string) value {
	return parsed(field, func(text string) (string, error) { return parseChoice(text, choices) })
}

func either(field *bool, no, yes string) value {
	return parsed(field, func(text string) (bool, error) {
		c, err := parseChoice(text, []string{no, yes})
		return c == yes, err
	})
}

// list parses items separated by commas, and keeps the first of each.
func list[T comparable](field *[]T, parseItem func(string) (T, error)) value {
	split := func(text string) ([]string, error) {
		items := []string{}
		for item := range strings.SplitSeq(text, ",") {
			if item = trim(item); item != "" {
				items = append(items, item)
			}
		}
		return items, nil
	}
	return typed(split, func(items []string) error {
		for i, item := range items {
			v, err := parseItem(item)
			if err != nil {
				return fmt.Errorf("item %d: %w", i+1, err)
			}
			if !slices.Contains(*field, v) {
				*field = append(*field, v)
			}
		}
		return nil
	})
}

// subset stores nil when every choice is listed, which allows choices that newer servers add.
func subset(field *[]string, choices ...string) value {
	v := list(field, func(item string) (string, error) { return parseChoice(item, choices) })
	setList := v.set
	v.set = func(text string) error {
		err := setList(text)
		if len(*field) == len(choices) {
			*field = nil
		}
		return err
	}
	return v
}
