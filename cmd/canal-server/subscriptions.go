package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/server/control"
)

func subscriptionsCommand(confDir *string) *cobra.Command {
	list := &cobra.Command{Use: "subscriptions DESTINATION", Short: "List a destination's subscriptions, or remove one", Annotations: worksWhileStopped}
	asJSON := list.Flags().Bool("json", false, "print JSON")
	list.AddCommand(removeCommand(confDir))
	return onRemote(confDir, list, func(cmd *cobra.Command, r remote, _ []string) error {
		statuses, err := control.StatusOf(cmd.Context(), r.controlDir, r.destination)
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
		table := newTable(cmd.OutOrStdout(), "CLIENT", "HELD", "STATE", "POSITION", "FILTER")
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
		statuses, err := control.StatusOf(cmd.Context(), r.controlDir, r.destination)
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
