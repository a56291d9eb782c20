package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/server/control"
)

func describePlace(c change.Checkpoint) string {
	switch {
	case c.IsZero():
		return "no cursor"
	case c.Time == 0:
		return c.String()
	}
	return fmt.Sprintf("%s (%s)", c.Boundary, time.Unix(int64(c.Time), 0).Format(time.DateTime))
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
