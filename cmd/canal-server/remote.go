package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/internal/config"
	"github.com/canal-server/canal-server/server"
	"github.com/canal-server/canal-server/server/control"
	"github.com/canal-server/canal-server/store/meta"
)

// remote is a destination of the running server.
type remote struct{ controlDir, destination string }

func ask[Request, Reply any](ctx context.Context, r remote, call control.Call[control.To[Request], Reply], request Request) (Reply, error) {
	return call.Do(ctx, r.controlDir, control.To[Request]{Destination: r.destination, Request: request})
}

// worksWhileStopped annotates a command that can also act on a stopped server's state.
var worksWhileStopped = map[string]string{"stopped": ""}

// onRemote completes a command whose first argument names a destination.
func onRemote(confDir *string, cmd *cobra.Command, run func(cmd *cobra.Command, r remote, rest []string) error) *cobra.Command {
	count := cmd.Args
	if count == nil {
		count = cobra.ExactArgs(1)
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if count(cmd, args) != nil {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
	cmd.ValidArgsFunction = completeDestinations(confDir, 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cfg, dir, err := findServer(cmd.Context(), *confDir)
		if errors.Is(err, control.ErrNotRunning) && cmd.Annotations != nil {
			var stop func()
			var standInErr error
			if dir, stop, standInErr = server.StandIn(cmd.Context(), cfg, args[0]); standInErr != nil {
				return errors.Join(err, standInErr)
			}
			defer stop()
		} else if err != nil {
			return err
		}
		return run(cmd, remote{dir, args[0]}, args[1:])
	}
	return cmd
}

// findServer also finds one whose settings have since been spoilt, if its socket is in the usual place.
func findServer(ctx context.Context, confDir string) (cfg *config.Server, controlDir string, err error) {
	controlDir = filepath.Join(confDir, config.ControlDirName)
	cfg, loadErr := config.Load(confDir)
	if loadErr == nil {
		controlDir = cfg.ControlDir
	}
	if _, err = control.Status.Do(ctx, controlDir, control.None{}); err != nil {
		err = cmp.Or(loadErr, err)
	}
	return cfg, controlDir, err
}

// completeDestinations offers names for a command's first few arguments.
func completeDestinations(confDir *string, few int) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
		if cfg, err := config.Load(*confDir); err == nil && len(args) < few {
			names, _ = cfg.Names() // there is nowhere to report an error
		}
		return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(args, name) }), cobra.ShellCompDirectiveNoFileComp
	}
}

func clientFlag(cmd *cobra.Command, usage string) *meta.ClientID {
	return (*meta.ClientID)(cmd.Flags().Int16("client", int16(instance.AnyClient), usage))
}
