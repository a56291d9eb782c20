package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// An expansion replaces ${key} and ${key:default} in one setting's value.
type expansion struct {
	layers    stack
	variables []string
	// secret keeps the names of placeholders out of errors, as they may be part of a password.
	secret bool
	// open lists the keys whose values are being expanded.
	open  []string
	steps int
}

// keyDestination is the placeholder for the name of the destination.
const keyDestination = instancePrefix + "destination"

// maxSteps bounds a value whose placeholders multiply at each level.
const maxSteps = 1000

func (x *expansion) value(key, text string) (string, error) {
	if slices.Contains(x.open, key) {
		return "", fmt.Errorf("placeholders form a cycle (%s -> %s); give one of them a plain value", strings.Join(x.open, " -> "), key)
	}
	x.open = append(x.open, key)
	defer func() { x.open = x.open[:len(x.open)-1] }()
	return x.expand(text)
}

func (x *expansion) expand(text string) (string, error) {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "${")
		body, after, closed := cutOutsideBraces(rest, '}')
		if !closed {
			return out.String() + text, nil
		}
		replacement, err := x.replace(body)
		if err != nil {
			return "", err
		}
		out.WriteString(before + replacement)
		text = after
	}
}

func (x *expansion) replace(body string) (string, error) {
	if x.steps++; x.steps > maxSteps {
		return "", errors.New("too many placeholders; write the value out")
	}
	if slices.Contains(x.variables, body) {
		return "${" + body + "}", nil
	}
	name, fallback, hasFallback := cutOutsideBraces(body, ':')
	key, err := x.expand(name)
	if err != nil {
		return "", err
	}
	s, known := settingByKey(key)
	if known {
		key = s.key
	}
	switch e, set := x.layers.lookup(key); {
	case set:
		return x.value(key, e.text)
	case hasFallback:
		return x.expand(fallback)
	case known:
		return x.value(key, s.fallback)
	case key == keyDestination: // the server reads some of its destinations' settings too
		return "", nil
	}
	// As empty text it would lift a filter or a password, or move the state.
	which := "${" + key + "}"
	if x.secret {
		which = "a ${...} placeholder"
	}
	return "", errors.New(which + " is not set; set it, or give it a default as in ${name:default}")
}

func cutOutsideBraces(text string, separator byte) (before, after string, found bool) {
	depth := 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == separator && depth == 0:
			return text[:i], text[i+1:], true
		case c == '{':
			depth++
		case c == '}':
			depth--
		}
	}
	return text, "", false
}

var placeholderStart = regexp.MustCompile(`\$\{([^${}:]+)`)

// placeholders returns the keys that values in the layers refer to.
func (layers stack) placeholders() map[string]bool {
	keys := map[string]bool{}
	for _, l := range layers {
		for _, e := range l.entries {
			for _, m := range placeholderStart.FindAllStringSubmatch(e.text, -1) {
				keys[m[1]] = true
			}
		}
	}
	return keys
}
