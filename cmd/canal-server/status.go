package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/server/control"
)

func statusCommand(confDir *string) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status [DESTINATION...]",
		Short: "Show each destination's state, position, lag and rate",
		Long: "Show each destination's and subscription's state, position, lag and rate, and the last error with its remedy.\n\n" +
			"Lag is the age of the oldest change that is not acked. The rate is of acked rows, over half a second.",
		ValidArgsFunction: completeDestinations(confDir, math.MaxInt),
		RunE: func(cmd *cobra.Command, names []string) error {
			_, controlDir, err := findServer(cmd.Context(), *confDir)
			if err != nil {
				return err
			}
			statuses, err := control.Measure(cmd.Context(), controlDir, names)
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(cmd, statuses)
			}
			return printStatuses(cmd.OutOrStdout(), statuses)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printStatuses(out io.Writer, statuses map[string]control.Measured) error {
	table := newTable(out, "DESTINATION", "CLIENT", "STATE", "POSITION", "LAG", "ROWS/S")
	var remarks string
	for _, name := range slices.Sorted(maps.Keys(statuses)) {
		d := statuses[name]
		if len(d.Subscriptions) == 0 {
			fmt.Fprintf(table, "%s\t-\t%s\t-\t-\t-\n", name, d.State)
		}
		for _, s := range d.Subscriptions {
			fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\t%.0f\n", name, s.Client, s.State, cmp.Or(s.Cursor, "-"), s.Traffic.AckLag, s.RowsPerSecond)
		}
		remarks += remarksOn(name, d.Status)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := io.WriteString(out, remarks)
	return err
}

func remarksOn(name string, status instance.Status) (remarks string) {
	switch {
	case status.Error != "":
		remarks = fmt.Sprintf("\n%s is %s: %s\n", name, status.State, status.Error)
	case status.LastFault != nil:
		remarks = fmt.Sprintf("\n%s last had a fault at %s: %s\n", name, status.LastFault.At.Local().Format(time.DateTime), status.LastFault.Error)
	}
	if status.State == instance.Halted {
		remarks += "  canal-server resume " + name + "   tries again\n"
		if status.At.File != "" {
			remarks += "  canal-server skip " + name + "     drops that transaction\n"
		}
		remarks += "  canal-server rewind " + name + " --to PLACE   moves the cursor\n"
	}
	for _, s := range status.Snapshots {
		remarks += fmt.Sprintf("\n%s: snapshot %d of %s has sent %s\n", name, s.ID, s.Tables, counted(s.Rows, "row"))
	}
	for _, notice := range status.Notices {
		remarks += fmt.Sprintf("\n%s: %s\n", name, notice)
	}
	return remarks
}
