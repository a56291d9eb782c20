package config

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// A stack lists layers, strongest first.
type stack []*layer

func (layers stack) lookup(key string) (entry, bool) {
	for _, l := range layers {
		if e, ok := l.entries[key]; ok {
			return e, true
		}
	}
	return entry{}, false
}

// A resolver fills a draft from a stack of layers.
type resolver struct {
	draft
	layers stack
	// home is the file in which a missing setting belongs.
	home     *layer
	warnings []string
}

// entry returns the value written for key, or else an empty one that points at the home file.
func (r *resolver) entry(key string) entry {
	if e, ok := r.layers.lookup(key); ok {
		return e
	}
	if s, _ := settingByKey(key); r.home.inTOML && s.toml != "" {
		key = s.toml
	}
	return entry{origin: r.home.origin, name: key}
}

func (r *resolver) warn(key, problem string) {
	r.warnings = append(r.warnings, r.entry(key).describe(problem))
}

// resolve parses either the server's settings or an instance's, and reports every bad one.
func (r *resolver) resolve(ofServer bool) error {
	var errs []error
	for _, s := range r.settings() {
		if s.scope != sharedScope && (s.scope == serverScope) != ofServer {
			continue
		}
		if err := r.apply(s); err != nil {
			errs = append(errs, r.entry(s.key).fail(err))
		}
	}
	return errors.Join(errs...)
}

func (r *resolver) apply(s setting) error {
	text, err := r.text(s)
	switch {
	case err != nil:
		return err
	case s.refused:
		return s.refuse(text)
	case text == "":
		return nil
	}
	if err := checkTyping(text, s.value.verbatim); err != nil {
		return err
	}
	return s.value.set(text)
}

// text returns the setting's value or default, with placeholders expanded.
func (r *resolver) text(s setting) (string, error) {
	x := expansion{layers: r.layers, variables: s.value.variables, secret: s.value.secret}
	e, written := r.layers.lookup(s.key)
	if written && e.text == "" && s.value.emptyCounts || e.literal && e.text != "" {
		return e.text, nil
	}
	text, err := x.value(s.key, e.text)
	if err != nil || text != "" {
		return text, err
	}
	return x.expand(s.fallback)
}

func (s setting) refuse(text string) error {
	if strings.EqualFold(text, s.fallback) {
		return nil
	}
	remedy := "remove the setting"
	if s.fallback != "" {
		remedy = "set it to " + s.fallback
	}
	return fmt.Errorf("not supported (%s); %s", strings.TrimSuffix(s.doc, "."), remedy)
}

// fullWidth is what a Chinese input method types for punctuation that has a meaning in values.
// Brackets are left out, as table names do hold them.
const fullWidth = "＝：，、；．。＊＼／｜＄｛｝“”‘’"

var errEncoding = errors.New("holds text in another encoding, such as GBK; save the file as UTF-8")

// checkTyping catches text that would otherwise pass for a name or a pattern, and match nothing.
func checkTyping(text string, verbatim bool) error {
	if strings.ContainsRune(text, utf8.RuneError) {
		return errEncoding
	}
	if verbatim {
		return nil
	}
	if i := strings.IndexAny(text, fullWidth); i >= 0 {
		sign, _ := utf8.DecodeRuneInString(text[i:])
		return fmt.Errorf("holds the full-width sign %c; type it again with the input method set to English", sign)
	}
	if strings.HasPrefix(text, "=") {
		return errors.New("has a second = after the key; remove it")
	}
	return nil
}
