package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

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
			if err := eachStarterFile(dir, refuseExisting); err != nil {
				return err
			}
			if err := eachStarterFile(dir, writeNew); err != nil {
				return fmt.Errorf("%w; name a directory that this user can write", err)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Put your database's address and account in %s, then run:\n"+
				"  canal-server check --conf %[2]s\n  canal-server --conf %[2]s\n", filepath.Join(dir, "example", "instance.properties"), dir)
			return nil
		},
	}
}

func eachStarterFile(dir string, do func(path string, content []byte) error) error {
	return fs.WalkDir(starter.Files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := starter.Files.ReadFile(name)
		if err != nil {
			return err
		}
		return do(filepath.Join(dir, name), content)
	})
}

// refuseExisting counts the TOML form too, as a directory with both does not load.
func refuseExisting(path string, _ []byte) error {
	for _, form := range []string{path, strings.TrimSuffix(path, ".properties") + ".toml"} {
		if _, err := os.Lstat(form); err == nil {
			return fmt.Errorf("%s exists, so nothing was written; edit it, or name another directory", form)
		}
	}
	return nil
}

func writeNew(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
