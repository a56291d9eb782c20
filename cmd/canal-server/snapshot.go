package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/server/control"
)

type snapshotOptions struct {
	request      change.SnapshotRequest
	noWait, list bool
	cancel       int64
}

func snapshotCommand(confDir *string) *cobra.Command {
	var o snapshotOptions
	cmd := &cobra.Command{
		Use:   "snapshot DESTINATION SCHEMA.TABLE...",
		Short: "Send the rows that tables already have",
		Long: "Send the rows that tables already have, as inserts among the live changes.\n\n" +
			"It takes no locks and writes nothing to the source. A consumer that upserts ends with the source's table.\n" +
			"The server does the work and resumes it after a restart; this command only asks for it and watches.\n" +
			"A name may hold * and ?, or be a regular expression as in a filter.",
		Example: "  canal-server snapshot example shop.orders 'crm.*'\n" +
			"  canal-server snapshot --where \"created >= '2024-01-01'\" --rate 5000 example shop.orders\n" +
			"  canal-server snapshot --list example",
		Args: cobra.MinimumNArgs(1),
	}
	flags := cmd.Flags()
	flags.StringVar(&o.request.Where, "where", "", "send only the rows that meet this SQL `condition`; its times are UTC")
	flags.IntVar(&o.request.Rate, "rate", 0, "read at most this many `rows` a second")
	flags.StringVar(&o.request.Comment, "comment", "", "`text` for the records of Maxwell's format")
	flags.BoolVar(&o.noWait, "no-wait", false, "return once the request is saved")
	flags.BoolVar(&o.list, "list", false, "list the snapshots that wait or are under way")
	flags.Int64Var(&o.cancel, "cancel", 0, "drop the snapshot with this `id`")
	cmd.MarkFlagsMutuallyExclusive("list", "cancel")
	return onRemote(confDir, cmd, o.run)
}

func (o *snapshotOptions) run(cmd *cobra.Command, r remote, tables []string) error {
	switch {
	case (o.list || o.cancel != 0) == (len(tables) > 0):
		return errors.New("name tables to send, or else give --list or --cancel")
	case o.request.Rate < 0:
		return errors.New("--rate cannot be negative; leave it out for no limit")
	case o.list:
		return listSnapshots(cmd, r)
	case o.cancel != 0:
		_, err := ask(cmd.Context(), r, control.CancelSnapshot, o.cancel)
		return err
	}
	o.request.Tables = tablePatterns(tables)
	plan, err := ask(cmd.Context(), r, control.Snapshot, o.request)
	if err != nil {
		return err
	}
	size := counted(plan.Tables, "table")
	if plan.Rows > 0 { // the source's estimate stays at zero for a while after a table is filled
		size += " with about " + counted(plan.Rows, "row")
	}
	fmt.Fprintf(cmd.OutOrStdout(), "snapshot %d: %s\n", plan.ID, size)
	if o.noWait {
		return nil
	}
	cmd.PrintErrf("Rows count once a consumer has acked them. Ctrl-C stops only the watching; --cancel %d stops the snapshot.\n", plan.ID)
	return watchSnapshot(cmd, r, plan)
}

func listSnapshots(cmd *cobra.Command, r remote) error {
	snapshots, err := ask(cmd.Context(), r, control.Snapshots, control.None{})
	if err != nil {
		return err
	}
	table := newTable(cmd.OutOrStdout(), "ID", "TABLES", "ROWS", "AT")
	for _, s := range snapshots.Pending {
		fmt.Fprintf(table, "%d\t%s\t%d\t%s\n", s.ID, s.Tables, s.Rows, s.Table)
	}
	return table.Flush()
}

// watchSnapshot outlasts a restart of the server.
func watchSnapshot(cmd *cobra.Command, r remote, plan instance.SnapshotPlan) error {
	const patience = time.Minute
	bar := progressbar.NewOptions64(plan.Rows+1, progressbar.OptionSetWriter(cmd.ErrOrStderr()), progressbar.OptionSetVisibility(isTerminal(cmd.ErrOrStderr())),
		progressbar.OptionShowCount(), progressbar.OptionShowIts(), progressbar.OptionSetItsString("rows"), progressbar.OptionClearOnFinish())
	for answered := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		snapshots, err := ask(cmd.Context(), r, control.Snapshots, control.None{})
		if err != nil && time.Since(answered) > patience {
			return err
		} else if err != nil {
			continue
		}
		answered = time.Now()
		i := slices.IndexFunc(snapshots.Pending, func(s instance.SnapshotStatus) bool { return s.ID == plan.ID })
		if i < 0 {
			_ = bar.Finish() // it only draws
			return reportSnapshot(cmd, plan.ID, snapshots.Latest)
		}
		status := snapshots.Pending[i]
		bar.ChangeMax64(max(plan.Rows, status.Rows) + 1)
		bar.Describe(status.Table)
		_ = bar.Set64(status.Rows)
	}
}

func reportSnapshot(cmd *cobra.Command, id int64, latest *change.SnapshotProgress) (err error) {
	if !latest.Finished(id) {
		return errors.New("the snapshot was cancelled")
	}
	for _, failure := range latest.Failures {
		if failure.Request == id {
			err = errors.Join(err, errors.New(failure.Error))
		}
	}
	switch {
	case err != nil:
	case latest.Request == id:
		fmt.Fprintf(cmd.OutOrStdout(), "done: %s\n", counted(latest.Rows, "row"))
	default:
		fmt.Fprintln(cmd.OutOrStdout(), "done")
	}
	return err
}
