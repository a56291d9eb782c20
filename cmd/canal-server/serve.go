package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/canal-server/canal-server/internal/config"
	"github.com/canal-server/canal-server/internal/logs"
	"github.com/canal-server/canal-server/server"
)

type serveOptions struct {
	logDir   string
	logLevel slog.Level
	daemon   daemon
}

func serveCommand(confDir *string) *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "canal-server",
		Short: "Stream MySQL's binlog to Canal clients",
		Long: "Stream MySQL's binlog to Canal clients.\n\n" +
			"Without a command, the server runs in the foreground until SIGTERM or SIGINT.\n" +
			"bin/startup.sh runs it in the background.",
		RunE: func(cmd *cobra.Command, _ []string) error { return o.serve(cmd.Context(), *confDir) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.logDir, "log-dir", "", "write rotated log files under this `directory`, not to standard error")
	flags.TextVar(&o.logLevel, "log-level", slog.LevelInfo, "the lowest `level` to log: debug, info, warn or error")
	o.daemon.addFlags(cmd)
	return cmd
}

func (o *serveOptions) serve(ctx context.Context, confDir string) error {
	if o.logDir == "" {
		return o.run(ctx, confDir, logs.New(os.Stderr, o.logLevel))
	}
	log, files, err := logs.Open(o.logDir, o.logLevel)
	if err != nil {
		return err
	}
	defer files.Close()
	if err = o.run(ctx, confDir, log); err != nil {
		log.Error(err.Error())
	}
	return err
}

func (o *serveOptions) run(ctx context.Context, confDir string, log *slog.Logger) error {
	ctx, stop := untilSignal(ctx, syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	o.daemon.detach()

	environ, err := o.daemon.environ()
	if err != nil {
		return err
	}
	cfg, err := config.LoadEnv(confDir, environ)
	if err != nil {
		return err
	}
	for _, warning := range cfg.Warnings {
		log.Warn(warning)
	}

	defer o.daemon.removePIDFile()
	var announceErr error
	err = server.Run(ctx, cfg, log, func() {
		if announceErr = o.daemon.announce(); announceErr != nil {
			stop()
		}
	})
	return errors.Join(err, announceErr)
}

// untilSignal catches only the first, so that a second ends a stop that hangs.
func untilSignal(ctx context.Context, signals ...os.Signal) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, signals...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
