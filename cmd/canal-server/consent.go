package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/canal-server/canal-server/instance"
)

// consent is the operator's leave to drop changes.
type consent struct{ given bool }

func consentFlag(cmd *cobra.Command) *consent {
	c := new(consent)
	cmd.Flags().BoolVarP(&c.given, "yes", "y", false, "do not ask before dropping changes")
	return c
}

func (c *consent) ask(cmd *cobra.Command) error {
	if c.given {
		return nil
	}
	fmt.Fprint(cmd.OutOrStdout(), "Go on? [y/N] ")
	answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // no answer is no
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("nothing was changed; answer y, or give --yes")
	}
	return nil
}

func describeDrops(gap *instance.Gap) string {
	const listed = 20
	text := "These changes will never be delivered:\n"
	tables := slices.SortedFunc(maps.Keys(gap.Tables), func(a, b string) int { return cmp.Or(gap.Tables[b]-gap.Tables[a], cmp.Compare(a, b)) })
	for _, table := range tables[:min(len(tables), listed)] {
		text += fmt.Sprintf("  %s: %s\n", table, counted(gap.Tables[table], "transaction"))
	}
	if len(tables) > listed {
		text += fmt.Sprintf("  %s\n", counted(len(tables)-listed, "more table"))
	}
	if gap.Statements > 0 {
		text += fmt.Sprintf("  %s, such as DDL\n", counted(gap.Statements, "statement"))
	}
	if gap.Unread != "" {
		text += "  whatever else lies between, which cannot be listed: " + gap.Unread + "\n"
	} else if len(tables)+gap.Statements == 0 {
		text += "  nothing that the binlog has as rows of a table that passes the filter\n"
	}
	return text
}
