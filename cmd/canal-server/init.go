package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/canal-server/canal-server/deploy/starter"
)

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init DIR",
		Short: "Write a starter conf directory",
		Long: "Write canal.properties and example/instance.properties into DIR, which is made if need be.\n\n" +
			"If either is there already, in that form or as TOML, nothing is written.\n" +
			"The files will hold passwords and are readable by you alone, so run this as the user that runs the server.",
		Example: "  canal-server init conf\n  canal-server check --conf conf",
		Args:    cobra.ExactArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := args[0]
			if dir == "" {
				return errors.New("the directory's name is empty; write . for this one")
			}
			if err := starter.Write(dir); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Put your database's address and account in %s, then run:\n"+
				"  canal-server check --conf %[2]s\n  canal-server --conf %[2]s\n", filepath.Join(dir, "example", "instance.properties"), dir)
			return nil
		},
	}
}
