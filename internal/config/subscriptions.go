package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A named subscription, destination@name, has its destination's settings under those of its own file, instance@name.properties.

const (
	keySubscriptions = "canal.instance.subscriptions"
	maxSubscriptions = 64
)

var subscriptionName = regexp.MustCompile(`^[\w-]{1,64}$`)

func (d *draft) subscriptionSettings() []setting {
	return []setting{{
		key: keySubscriptions, toml: "subscriptions",
		value: once(list(&d.instance.Subscriptions, func(name string) (string, error) {
			if !subscriptionName.MatchString(name) {
				return "", errors.New("write names such as billing,audit: letters, digits, _ and -, without the destination's own")
			}
			return name, nil
		})),
		doc: "Names of [further consumers](subscriptions.md), each with its own cursor.",
	}, {
		key: "canal.instance.filter.inherit", toml: "filter.inherit", fallback: "true", value: boolean(&d.instance.Filter.Inherit),
		doc: "What a destination withholds stays withheld from a [subscription](subscriptions.md#filters) that has filters of its own.",
	}}
}

// Family reads a destination's settings and then those of its named subscriptions.
func (s *Server) Family(name string) ([]*Instance, error) {
	first, err := s.resolveInstance(name, nil)
	if err != nil {
		return nil, err
	}
	for _, found := range s.subscriptionFiles(name) {
		if !slices.Contains(first.Subscriptions, found) { // or a misspelt file would leave its consumer unfiltered
			return nil, fmt.Errorf("%s: no subscription is called %s; add it to %s, or rename or remove the file", s.subscriptionStem(name, found), found, keySubscriptions)
		}
	}
	family := []*Instance{first}
	for _, declared := range first.Subscriptions {
		own, err := readInstanceLayer(s.subscriptionStem(name, declared))
		if err != nil {
			return nil, err
		}
		if nested := own.entries[keySubscriptions]; nested.text != "" {
			return nil, nested.fail(errors.New("a subscription cannot have any of its own; declare them in the destination's file"))
		}
		member, err := s.resolveInstance(name, &subscription{declared, own})
		if err != nil {
			return nil, err
		}
		if s.hasInstanceFile(member.Name) {
			return nil, fmt.Errorf("%s is both a subscription and a destination; move its settings to %s", member.Name, s.subscriptionStem(name, declared)+propertiesExt)
		}
		if slices.Contains(s.listed, member.Name) {
			return nil, fmt.Errorf("%s is both a subscription and a destination; take it out of canal.destinations, as it runs with %s", member.Name, name)
		}
		if member.Filter.Inherit && member.Filter.limits() != first.Filter.limits() {
			member.Filter.Inherited = &first.Filter
		}
		family = append(family, member)
	}
	return family, nil
}

// limits are the settings that withhold data, whatever a white list says.
func (f *Filter) limits() Filter {
	return Filter{BlockedTables: f.BlockedTables, Fields: f.Fields, BlockedFields: f.BlockedFields, BlockedColumns: f.BlockedColumns, Rules: f.Rules, Where: f.Where}
}

// Instance reads afresh the settings of a destination or of a named subscription.
func (s *Server) Instance(name string) (*Instance, error) {
	destination := name
	if at := strings.LastIndexByte(name, '@'); at >= 0 && !slices.Contains(s.listed, name) && checkName(name) == nil && !s.hasInstanceFile(name) {
		destination = name[:at]
	}
	family, err := s.Family(destination)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(family, func(member *Instance) bool { return member.Name == name }); i >= 0 {
		return family[i], nil
	}
	return nil, fmt.Errorf("%s is not among the %s of %s; correct the name, or declare it there", name, keySubscriptions, destination)
}

// Names lists each destination, followed by its subscriptions if its settings are valid.
func (s *Server) Names() (names []string, err error) {
	destinations, err := s.Destinations()
	for _, name := range destinations {
		names = append(names, name)
		if family, err := s.Family(name); err == nil {
			for _, member := range family[1:] {
				names = append(names, member.Name)
			}
		}
	}
	return names, err
}

type subscription struct {
	name string
	file *layer
}

// around returns the subscription's layers. They beat all of the destination's, the environment included,
// and blank what two consumers must not have in common.
func (s *subscription) around(destination string, layers stack) stack {
	apart := newLayer("built in")
	for _, key := range []string{keyMode, keyOutputFile, "canal.mq.dynamicTopic", "canal.mq.ddlTopic", "kafka.transactional.id", keySubscriptions, keyJoins} {
		apart.put(key, key, "")
	}
	apart.put("canal.mq.topic", "canal.mq.topic", destination+"_"+s.name) // no broker takes an @
	return slices.Concat(stack{s.file, apart}, layers)
}

func (r *resolver) checkSubscriptions() error {
	names := r.instance.Subscriptions
	for i, name := range names {
		if slices.ContainsFunc(names[:i], func(earlier string) bool { return strings.EqualFold(earlier, name) }) {
			return r.entry(keySubscriptions).fail(fmt.Errorf("%s is there twice; remove one", name))
		}
		if i == maxSubscriptions {
			return r.entry(keySubscriptions).fail(fmt.Errorf("the limit is %d; move some to another destination", maxSubscriptions))
		}
	}
	return nil
}

func (s *Server) subscriptionStem(destination, name string) string {
	return s.instanceStem(destination) + "@" + name
}

// subscriptionFiles names the subscriptions that have a file.
func (s *Server) subscriptionFiles(destination string) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(s.Dir, destination)) // reading the instance's own file reports a fault
	for _, e := range entries {
		ext := filepath.Ext(e.Name())
		if name, found := strings.CutPrefix(strings.TrimSuffix(e.Name(), ext), instanceStem+"@"); found && slices.Contains(extensions, ext) {
			names = append(names, name)
		}
	}
	return slices.Compact(names)
}
