package main

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/spf13/cobra"

	"github.com/canal-server/canal-server/internal/config"
	"github.com/canal-server/canal-server/server/control"
)

// remote is a destination of the running server.
type remote struct{ controlDir, destination string }

func ask[Request, Reply any](ctx context.Context, r remote, call control.Call[control.To[Request], Reply], request Request) (Reply, error) {
	return call.Do(ctx, r.controlDir, control.To[Request]{Destination: r.destination, Request: request})
}

// onRemote completes a command whose first argument names a destination.
func onRemote(confDir *string, cmd *cobra.Command, run func(cmd *cobra.Command, r remote, rest []string) error) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = cobra.ExactArgs(1)
	}
	cmd.ValidArgsFunction = completeDestinations(confDir, 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cfg, err := config.Load(*confDir)
		if err != nil {
			return err
		}
		return run(cmd, remote{cfg.ControlDir, args[0]}, args[1:])
	}
	return cmd
}

// completeDestinations offers names for a command's first few arguments.
func completeDestinations(confDir *string, few int) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
		if cfg, err := config.Load(*confDir); err == nil && len(args) < few {
			names, _ = cfg.Destinations() // there is nowhere to report an error
		}
		return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(args, name) }), cobra.ShellCompDirectiveNoFileComp
	}
}

func printJSON[T any](cmd *cobra.Command, value T) error {
	out := json.NewEncoder(cmd.OutOrStdout())
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	return out.Encode(value)
}
