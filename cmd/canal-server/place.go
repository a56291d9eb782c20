package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/canal-server/canal-server/instance"
)

const placeHelp = "A PLACE is latest, earliest, cursor, FILE:OFFSET, a GTID set, a local time such as\n" +
	"'2024-05-01 13:00:00', an RFC 3339 time, or a time ago such as 90m. Reading goes on after all of a GTID set."

var (
	filePosition = regexp.MustCompile(`^(\S+\.\d{6,})(?::(\d{1,18}))?$`)
	loneGTID     = regexp.MustCompile(`^([[:xdigit:]-]{36}):(\d+)$`)
	gtidSet      = regexp.MustCompile(`^([[:xdigit:]-]{36}:|\d+-\d+-\d+(,|$))`)
)

// place is a flag's value.
type place struct {
	instance.Place
	text string
}

func addPlaceFlag(cmd *cobra.Command, p *place, name, usage string) {
	cmd.Flags().Var(p, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions([]string{"latest", "earliest", "cursor"}, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

func (p *place) String() string { return p.text }
func (*place) Type() string     { return "PLACE" }

func (p *place) Set(text string) error {
	*p = place{text: text, Place: instance.Place{Earliest: text == "earliest", Cursor: text == "cursor"}}
	if text == "latest" || p.Earliest || p.Cursor {
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			p.Time = at
			return nil
		}
	}
	if ago, err := time.ParseDuration(strings.TrimSuffix(text, " ago")); err == nil && ago != 0 {
		p.Time = time.Now().Add(-ago.Abs())
	} else if m := filePosition.FindStringSubmatch(text); m != nil {
		p.File = m[1]
		p.Offset, _ = strconv.ParseInt(m[2], 10, 64) // none is the file's start
	} else if m := loneGTID.FindStringSubmatch(text); m != nil && m[2] != "1" {
		return fmt.Errorf("that would repeat all that comes before the one transaction; to go on after it, write %s:1-%s", m[1], m[2])
	} else if gtidSet.MatchString(text) {
		p.GTIDSet = text
	} else {
		return fmt.Errorf("write latest, earliest, cursor, FILE:OFFSET, a GTID set, or a time such as %q", time.Now().Format(time.DateTime))
	}
	return nil
}
