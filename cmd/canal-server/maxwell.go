package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/config"
	"github.com/canal-server/canal-server/internal/logs"
	"github.com/canal-server/canal-server/server"
	"github.com/canal-server/canal-server/server/control"
)

func maxwellCommand() *cobra.Command {
	return withMaxwellOptions(&cobra.Command{
		Use:     "maxwell [--config FILE] [--OPTION=VALUE...]",
		Aliases: []string{"com.zendesk.maxwell.Maxwell"}, // which bin/maxwell uses, for scripts that search ps
		Short:   "Run from Maxwell's options, as bin/maxwell does",
		Long: "Run from Maxwell's options, with the kafka, stdout or file producer. bin/maxwell also takes --daemon.\n\n" +
			"A first start goes on from the position that Maxwell has saved, if there is one. docs/maxwell.md lists the options.",
		Example: "  bin/maxwell --config config.properties --daemon\n  bin/maxwell --user maxwell --password secret --host 127.0.0.1 --producer stdout",
	}, runMaxwell)
}

func maxwellBootstrapCommand() *cobra.Command {
	return withMaxwellOptions(&cobra.Command{
		Use:   "maxwell-bootstrap --database NAME --table NAME [--where CONDITION] [--comment TEXT] [--config FILE] [--client_id ID]",
		Short: "Send the rows that a table already has, as bin/maxwell-bootstrap does",
		Long: "Ask the running bin/maxwell for the rows that a table already has, and wait until they are delivered.\n\n" +
			"Ctrl-C stops only the waiting. --monitor ID waits again, and --abort ID cancels.",
	}, runMaxwellBootstrap, "database", "table", "where", "comment", "abort", "monitor")
}

// withMaxwellOptions completes a command whose arguments are Maxwell's. The scripts add --home, the installation.
func withMaxwellOptions(cmd *cobra.Command, run func(*cobra.Command, *config.Maxwell) error, ownOptions ...string) *cobra.Command {
	cmd.DisableFlagParsing, cmd.DisableFlagsInUseLine = true, true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		home := filepath.Dir(defaultConfDir())
		if len(args) > 1 && args[0] == "--home" {
			home, args = args[1], args[2:]
		}
		if slices.Contains(args, "--help") || slices.Equal(args, []string{"-h"}) {
			return cmd.Help()
		}
		m, err := config.LoadMaxwell(args, os.Environ(), home, ownOptions...)
		if err != nil {
			return err
		}
		return run(cmd, m)
	}
	return cmd
}

func runMaxwell(cmd *cobra.Command, m *config.Maxwell) error {
	signals := []os.Signal{syscall.SIGTERM}
	if m.Option("daemon") == "" { // or the terminal that ran the script could stop it
		signals = append(signals, syscall.SIGINT)
	}
	ctx, stop := untilSignal(cmd.Context(), signals...)
	defer stop()

	log := logs.New(os.Stderr, m.LogLevel)
	for _, warning := range m.Warnings {
		log.Warn(warning)
	}
	if err := server.FollowMaxwell(ctx, m, log); err != nil {
		return err
	}
	return server.Run(ctx, m.Server, log, func() {})
}

func runMaxwellBootstrap(cmd *cobra.Command, m *config.Maxwell) error {
	database, table, earlier := m.Option("database"), m.Option("table"), cmp.Or(m.Option("abort"), m.Option("monitor"))
	id, _ := strconv.ParseInt(earlier, 10, 64)
	if earlier != "" && (id <= 0 || table != "") || earlier == "" && (database == "" || table == "") {
		return errors.New("give --database and --table, or else --abort or --monitor with the number of a bootstrap")
	}
	r := remote{m.ControlDir, m.ClientID}
	if err := awaitMaxwell(cmd.Context(), r); err != nil {
		return err
	}
	switch {
	case m.Option("abort") != "":
		return (&snapshotOptions{cancel: id}).run(cmd, r, nil)
	case earlier != "":
		return watchSnapshot(cmd, r, instance.SnapshotPlan{ID: id})
	}
	o := snapshotOptions{request: change.SnapshotRequest{Where: m.Option("where"), Comment: m.Option("comment")}}
	return o.run(cmd, r, []string{strings.ReplaceAll(regexp.QuoteMeta(database+"."+table), ",", `\,`)})
}

// awaitMaxwell allows for a script that has only just run bin/maxwell --daemon.
func awaitMaxwell(ctx context.Context, r remote) error {
	const patience = 5 * time.Second
	for began := time.Now(); time.Since(began) < patience; time.Sleep(50 * time.Millisecond) {
		if _, err := ask(ctx, r, control.Snapshots, control.None{}); !errors.Is(err, control.ErrNotRunning) {
			return err
		}
	}
	return fmt.Errorf("bin/maxwell is not running with client_id %s and its state in %s; start it, or give this command the same --config", r.destination, filepath.Dir(r.controlDir))
}
