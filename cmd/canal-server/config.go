package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/canal-server/canal-server/internal/config"
)

func configCommand(confDir *string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Work with the conf directory",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "convert",
		Short: "Rewrite the properties files as TOML",
		Long: "Write canal.toml and each instance.toml, with only the settings that matter.\n\n" +
			"Each original is renamed to end in .bak, and no file is overwritten.\n" +
			"A file that holds a password is readable by you alone, so convert as the user that runs the server.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return convert(cmd, *confDir) },
	})
	return cmd
}

func convert(cmd *cobra.Command, confDir string) error {
	cfg, err := config.Load(confDir)
	if err != nil {
		return err
	}
	warnings := cfg.Warnings
	conversions, err := cfg.Convert()
	for _, c := range conversions {
		fmt.Fprintf(cmd.OutOrStdout(), "wrote %s; the original is now %s\n", c.To, c.Backup)
		warnings = append(warnings, c.Warnings...)
	}
	for _, warning := range warnings {
		cmd.PrintErrln("warning:", warning)
	}
	return err
}
