package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/config"
	"github.com/canal-server/canal-server/internal/logs"
	"github.com/canal-server/canal-server/internal/regex"
	"github.com/canal-server/canal-server/protocol/flat"
	"github.com/canal-server/canal-server/protocol/maxwell"
	"github.com/canal-server/canal-server/protocol/text"
	"github.com/canal-server/canal-server/server"
	"github.com/canal-server/canal-server/store/meta"
)

type appendEvent func(dst []byte, ev *change.Event) ([]byte, error)

var tailFormats = map[string]func() appendEvent{
	"text":    func() appendEvent { return new(text.Encoder).Append },
	"maxwell": func() appendEvent { return new(maxwell.Encoder).Append },
	"flat": func() appendEvent {
		encoder := new(flat.Encoder)
		return func(dst []byte, ev *change.Event) ([]byte, error) {
			encoder.Stamp(0, time.Now().UnixMilli())
			return encoder.Append(dst, ev)
		}
	},
}

type tailOptions struct {
	from                        place
	filter, format, definitions string
	fromFiles, asJSON           bool
	client                      *meta.ClientID
	limit                       int
}

var errLimit = errors.New("the limit is reached")

func tailCommand(confDir *string) *cobra.Command {
	o := tailOptions{from: place{text: "latest"}}
	cmd := &cobra.Command{
		Use:   "tail DESTINATION | --file BINLOG...",
		Short: "Print changes as they happen, or those in binlog files",
		Long: "Print a destination's changes as they happen. It reads the source by itself, needs no running server and moves no cursor.\n\n" +
			"With --file it reads binlog files and needs no source. Columns are named by the DDL in the files, by --definitions,\n" +
			"or by the binlog itself with binlog_row_metadata=FULL; otherwise they are numbered.\n\n" + placeHelp,
		Example: "  canal-server tail example --filter 'shop.*' --from 10m\n  canal-server tail --file --definitions schema.sql archive/mysql-bin.0000*",
		Args:    cobra.MinimumNArgs(1),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if o.fromFiles {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return completeDestinations(confDir, 1)(cmd, args, typed)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
			defer stop()
			if err := o.run(ctx, cmd, *confDir, args); ctx.Err() == nil && !errors.Is(err, errLimit) && !errors.Is(err, syscall.EPIPE) {
				return err
			}
			return nil
		},
	}
	flags, formats := cmd.Flags(), slices.Sorted(maps.Keys(tailFormats))
	addPlaceFlag(cmd, &o.from, "from", "where to start")
	o.client = clientFlag(cmd, "with --from cursor, the subscription's client `id`")
	flags.StringVar(&o.filter, "filter", "", "the `tables` to show, separated by commas, with * and ? or as regular expressions")
	flags.StringVar(&o.format, "format", "text", "the `format`: "+strings.Join(formats, ", "))
	flags.BoolVar(&o.asJSON, "json", false, "short for --format flat")
	flags.IntVarP(&o.limit, "limit", "n", 0, "stop after this many `events`, each of which may have many rows")
	flags.BoolVar(&o.fromFiles, "file", false, "the arguments are binlog files")
	flags.StringVar(&o.definitions, "definitions", "", "with --file, a `script` of the tables at the start, as mysqldump --no-data --databases writes it")
	cmd.MarkFlagsMutuallyExclusive("file", "from")
	cmd.MarkFlagsMutuallyExclusive("json", "format")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return cmd
}

func (o *tailOptions) run(ctx context.Context, cmd *cobra.Command, confDir string, args []string) error {
	if o.asJSON {
		o.format = "flat"
	}
	switch {
	case tailFormats[o.format] == nil:
		return fmt.Errorf("there is no format %q; choose from %q", o.format, slices.Sorted(maps.Keys(tailFormats)))
	case !o.fromFiles && (len(args) > 1 || o.definitions != ""):
		return errors.New("name one destination, or give --file to read files")
	}
	view := server.View{Tables: tablePatterns(regex.Split(o.filter)), Maxwell: o.format == "maxwell", Log: logs.New(cmd.ErrOrStderr(), slog.LevelWarn)}
	if o.fromFiles {
		return server.TailFiles(ctx, args, o.definitions, view, o.printer(cmd))
	}
	cfg, err := config.Load(confDir)
	if err != nil {
		return err
	}
	return server.Tail(ctx, cfg, server.TailOptions{View: view, Destination: args[0], From: o.from.Place, Client: *o.client}, o.printer(cmd))
}

func (o *tailOptions) printer(cmd *cobra.Command) func([]change.Event) error {
	encode, printed := tailFormats[o.format](), 0
	var lines []byte
	return func(events []change.Event) (err error) {
		lines = lines[:0]
		for i := 0; i < len(events) && err == nil; i++ {
			before := len(lines)
			if lines, err = encode(lines, &events[i]); err != nil {
				err = events[i].Undeliverable(err)
			} else if len(lines) > before {
				if lines, printed = append(lines, '\n'), printed+1; printed == o.limit {
					err = errLimit
				}
			}
		}
		_, writeErr := cmd.OutOrStdout().Write(lines)
		return errors.Join(err, writeErr)
	}
}
