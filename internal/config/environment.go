package config

import (
	"errors"
	"slices"
	"strings"
)

// overrideLayers returns what beats the files: -D options in JAVA_OPTS, then the environment.
func overrideLayers(environ []string) ([]*layer, error) {
	env, envErr := externalLayer("the environment", environ)
	var definitions []string
	for option := range strings.FieldsSeq(env.entries["JAVA_OPTS"].text) {
		if definition, ok := strings.CutPrefix(option, "-D"); ok {
			definitions = append(definitions, definition)
		}
	}
	java, javaErr := externalLayer("JAVA_OPTS", definitions)
	return []*layer{java, env}, errors.Join(envErr, javaErr)
}

func externalLayer(origin string, definitions []string) (*layer, error) {
	l := newLayer(origin)
	l.external = true
	for _, definition := range definitions {
		name, text, _ := strings.Cut(definition, "=")
		text = trim(text)
		s, known := settingByKey(name)
		switch {
		case !known || name != s.key && !slices.Contains(s.aliases, name):
			l.put(name, name, text)
		case text == "" && s.scope != instanceScope:
			// As in Canal. An unset variable in a Compose file must not switch off canal.passwd.
		default:
			if err := l.putSetting(s, name, text); err != nil {
				return l, err
			}
		}
	}
	return l, nil
}
