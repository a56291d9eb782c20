package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/server/control"
	"github.com/canal-server/canal-server/store/meta"
)

func clientFlag(cmd *cobra.Command, usage string) *meta.ClientID {
	return (*meta.ClientID)(cmd.Flags().Int16("client", int16(instance.AnyClient), usage))
}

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

func describePlace(c change.Checkpoint) string {
	switch {
	case c.IsZero():
		return "no cursor"
	case c.Time == 0:
		return c.String()
	}
	return fmt.Sprintf("%s (%s)", c.Boundary, time.Unix(int64(c.Time), 0).Format(time.DateTime))
}

func describeDrops(gap *instance.Gap) string {
	const listed = 20
	text := "These changes will never be delivered:\n"
	tables := slices.SortedFunc(maps.Keys(gap.Tables), func(a, b string) int { return cmp.Or(gap.Tables[b]-gap.Tables[a], cmp.Compare(a, b)) })
	for _, table := range tables[:min(len(tables), listed)] {
		text += fmt.Sprintf("  %s: %d transactions\n", table, gap.Tables[table])
	}
	if len(tables) > listed {
		text += fmt.Sprintf("  %d more tables\n", len(tables)-listed)
	}
	if gap.Statements > 0 {
		text += fmt.Sprintf("  %d statements, such as DDL\n", gap.Statements)
	}
	if gap.Unread != "" {
		text += "  whatever else lies between, which cannot be listed: " + gap.Unread + "\n"
	} else if len(tables)+gap.Statements == 0 {
		text += "  nothing that the binlog has as rows of a table that passes the filter\n"
	}
	return text
}

func carryOut(cmd *cobra.Command, r remote, call control.Call[control.To[instance.Move], control.None], move instance.Move, leave *consent) error {
	if move.Caution != "" {
		fmt.Fprintln(cmd.OutOrStdout(), move.Caution)
	}
	if move.Drops != nil {
		fmt.Fprint(cmd.OutOrStdout(), describeDrops(move.Drops))
	}
	if move.Drops != nil || move.Caution != "" {
		if err := leave.ask(cmd); err != nil {
			return err
		}
	}
	_, err := ask(cmd.Context(), r, call, move)
	if err == nil {
		fmt.Fprintln(cmd.OutOrStdout(), "Done. The destination's clients must connect again.")
	}
	return err
}

func rewindCommand(confDir *string) *cobra.Command {
	cmd := &cobra.Command{
		Use:         "rewind DESTINATION --to PLACE",
		Short:       "Move a cursor back, or on",
		Annotations: worksWhileStopped,
		Long: "Move a cursor back to deliver changes again, or on to leave them out. Moving on says what it drops, and asks first.\n" +
			"It also replaces a damaged meta.dat or, with --to cursor, a damaged schema history. It works on a stopped server too.\n\n" + placeHelp,
		Example: "  canal-server rewind example --to 2h\n  canal-server rewind example --to mysql-bin.000042:1790\n  canal-server rewind example --to latest",
	}
	var to place
	addPlaceFlag(cmd, &to, "to", "where to read on from")
	_ = cmd.MarkFlagRequired("to") // the flag exists
	client, leave := clientFlag(cmd, "the subscription's client `id`, if there are several"), consentFlag(cmd)
	return onRemote(confDir, cmd, func(cmd *cobra.Command, r remote, _ []string) error {
		move, err := ask(cmd.Context(), r, control.PlanRewind, control.Rewinding{Client: *client, To: to.Place})
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Client %d of %s goes from %s to %s.\n", move.Client, r.destination, describePlace(move.From), describePlace(move.To))
		return carryOut(cmd, r, control.Rewind, move, leave)
	})
}

func skipCommand(confDir *string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "skip DESTINATION",
		Short: "Drop the one transaction that has halted a destination",
		Long: "Drop the one transaction that has halted a destination, and go on. It says what that holds, and asks first.\n\n" +
			"All before it is still delivered, as may be the first part of the transaction itself. A snapshot can repair the consumer afterwards.",
	}
	client, leave := clientFlag(cmd, "the subscription's client `id`, if several have halted"), consentFlag(cmd)
	return onRemote(confDir, cmd, func(cmd *cobra.Command, r remote, _ []string) error {
		move, err := ask(cmd.Context(), r, control.PlanSkip, *client)
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Client %d of %s skips the transaction from %s to %s.\n", move.Client, r.destination, move.From.Position, describePlace(move.To))
		return carryOut(cmd, r, control.Skip, move, leave)
	})
}

func switchCommand(confDir *string, call control.Call[control.To[meta.ClientID], control.None], cmd *cobra.Command) *cobra.Command {
	client := clientFlag(cmd, "only the subscription with this client `id`")
	return onRemote(confDir, cmd, func(cmd *cobra.Command, r remote, _ []string) error {
		if _, err := ask(cmd.Context(), r, call, *client); err != nil {
			return err
		}
		statuses, err := measure(cmd.Context(), r.controlDir, []string{r.destination})
		if err == nil && call == control.Resume && statuses[r.destination].State == instance.Halted {
			err = errors.New("it has halted again")
		}
		return errors.Join(printStatuses(cmd.OutOrStdout(), statuses), err)
	})
}

func pauseCommand(confDir *string) *cobra.Command {
	return switchCommand(confDir, control.Pause, &cobra.Command{
		Use:   "pause DESTINATION",
		Short: "Stop reading the binlog until resume",
		Long: "Stop reading the binlog until resume, also across restarts. What has been read is still delivered; then clients get empty batches.\n\n" +
			"Nothing is lost, as long as the source keeps its binlog for that long. With memory-instance.xml a restart forgets both pause and cursor.",
	})
}

func resumeCommand(confDir *string) *cobra.Command {
	return switchCommand(confDir, control.Resume, &cobra.Command{
		Use:   "resume DESTINATION",
		Short: "Go on after a pause, or try again after a halt",
		Long:  "Go on after a pause, or try again after a halt whose cause has been put right. It does not read the settings again.",
	})
}

func subscriptionsCommand(confDir *string) *cobra.Command {
	list := &cobra.Command{Use: "subscriptions DESTINATION", Short: "List a destination's subscriptions, or remove one", Annotations: worksWhileStopped}
	asJSON := list.Flags().Bool("json", false, "print JSON")
	list.AddCommand(removeCommand(confDir))
	return onRemote(confDir, list, func(cmd *cobra.Command, r remote, _ []string) error {
		statuses, err := askStatus(cmd.Context(), r.controlDir, r.destination)
		if err != nil {
			return err
		}
		if status := statuses[r.destination]; status.Subscriptions == nil {
			return fmt.Errorf("%s is not running here: %s", r.destination, status.Error+strings.Join(status.Notices, ""))
		}
		subscriptions := statuses[r.destination].Subscriptions
		if *asJSON {
			return printJSON(cmd, subscriptions)
		}
		table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "CLIENT\tHELD\tSTATE\tPOSITION\tFILTER")
		for _, s := range subscriptions {
			fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\n", s.Client, s.Held, s.State, cmp.Or(s.Cursor, "-"), strings.Trim(strings.ReplaceAll(strconv.QuoteToGraphic(s.Filter), `\\`, `\`), `"`))
		}
		return table.Flush()
	})
}

func removeCommand(confDir *string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove DESTINATION CLIENT",
		Short: "Forget a subscription, its filter and its cursor",
		Long: "Forget a subscription, its filter and its cursor. It asks first.\n\n" +
			"If that client comes back, it starts at the earliest of the other cursors; if there are none, as on a first start.",
		Args: cobra.ExactArgs(2), Annotations: worksWhileStopped,
	}
	leave := consentFlag(cmd)
	return onRemote(confDir, cmd, func(cmd *cobra.Command, r remote, args []string) error {
		statuses, err := askStatus(cmd.Context(), r.controlDir, r.destination)
		if err != nil {
			return err
		}
		subscriptions := statuses[r.destination].Subscriptions
		i := slices.IndexFunc(subscriptions, func(s instance.SubscriptionStatus) bool { return fmt.Sprint(s.Client) == args[0] })
		if i < 0 {
			return fmt.Errorf("%s has no subscription %s; the subscriptions command lists them", r.destination, args[0])
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Client %s of %s is at %s. The changes after that will no longer be kept for it.\n", args[0], r.destination, cmp.Or(subscriptions[i].Cursor, "no place yet"))
		if backlog, err := ask(cmd.Context(), r, control.PlanRewind, control.Rewinding{Client: subscriptions[i].Client}); err == nil && backlog.Drops != nil {
			fmt.Fprint(cmd.OutOrStdout(), describeDrops(backlog.Drops))
		}
		if err := leave.ask(cmd); err != nil {
			return err
		}
		_, err = ask(cmd.Context(), r, control.Remove, subscriptions[i].Client)
		return err
	})
}
