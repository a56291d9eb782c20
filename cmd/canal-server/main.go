// Command canal-server streams MySQL's binlog to Canal clients.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func main() {
	if os.Getenv("GOGC") == "" {
		// Most of the heap is buffers without pointers, so collecting more often saves memory and costs little.
		debug.SetGCPercent(60)
	}
	if err := rootCommand().Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "canal-server:", err)
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	var confDir string
	root := serveCommand(&confDir)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.PersistentFlags().StringVar(&confDir, "conf", defaultConfDir(), "the `directory` that holds canal.properties or canal.toml")
	root.AddCommand(configCommand(&confDir), snapshotCommand(&confDir), maxwellCommand(), maxwellBootstrapCommand())
	root.AddCommand(checkCommand(&confDir), statusCommand(&confDir), tailCommand(&confDir), subscriptionsCommand(&confDir),
		rewindCommand(&confDir), skipCommand(&confDir), pauseCommand(&confDir), resumeCommand(&confDir))
	root.AddCommand(exportCommand(&confDir), initCommand(), versionCommand())
	_ = root.MarkPersistentFlagDirname("conf") // the flag exists
	return root
}

func defaultConfDir() string {
	binary, err := os.Executable()
	if err != nil {
		return "conf"
	}
	return filepath.Join(filepath.Dir(binary), "..", "conf")
}
