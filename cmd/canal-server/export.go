package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/canal-server/canal-server/internal/config"
	"github.com/canal-server/canal-server/server"
	"github.com/canal-server/canal-server/server/export"
)

func exportCommand(confDir *string) *cobra.Command {
	engines := slices.Sorted(maps.Keys(export.Engines))
	return &cobra.Command{
		Use:   "export flink|ksql DESTINATION",
		Short: "Print the SQL with which Flink or ksqlDB reads the topics",
		Long: "Print the SQL with which Flink or ksqlDB reads a destination's Kafka topics and runs its joins.\n\n" +
			"It describes the source's tables as they are now, needs no running server and prints no secret.\n" +
			"If the engine cannot read the topics as they are configured, it says what to change.",
		Example: "  canal-server export flink example > tables.sql\n  sql-client.sh -i tables.sql",
		Args:    cobra.ExactArgs(2),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return engines, cobra.ShellCompDirectiveNoFileComp
			}
			return completeDestinations(confDir, 1)(cmd, args[1:], typed)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			engine := export.Engines[args[0]]
			if engine == nil {
				return fmt.Errorf("there is no engine %q; choose from %q", args[0], engines)
			}
			cfg, err := config.Load(*confDir)
			if err != nil {
				return err
			}
			script, err := server.Export(cmd.Context(), cfg, args[1], engine)
			if err == nil {
				_, err = fmt.Fprint(cmd.OutOrStdout(), script)
			}
			return err
		},
	}
}
