package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/server/control"
	"github.com/canal-server/canal-server/store/meta"
)

func switchCommand(confDir *string, call control.Call[control.To[meta.ClientID], control.None], cmd *cobra.Command) *cobra.Command {
	client := clientFlag(cmd, "only the subscription with this client `id`")
	return onRemote(confDir, cmd, func(cmd *cobra.Command, r remote, _ []string) error {
		if _, err := ask(cmd.Context(), r, call, *client); err != nil {
			return err
		}
		statuses, err := control.Measure(cmd.Context(), r.controlDir, []string{r.destination})
		if err == nil && call == control.Resume && statuses[r.destination].State == instance.Halted {
			err = errors.New("it has halted again")
		}
		return errors.Join(printStatuses(cmd.OutOrStdout(), statuses), err)
	})
}

func pauseCommand(confDir *string) *cobra.Command {
	return switchCommand(confDir, control.Pause, &cobra.Command{
		Use:   "pause DESTINATION",
		Short: "Stop reading the binlog until resume",
		Long: "Stop reading the binlog until resume, also across restarts. What has been read is still delivered; then clients get empty batches.\n\n" +
			"Nothing is lost, as long as the source keeps its binlog for that long. With memory-instance.xml a restart forgets both pause and cursor.",
	})
}

func resumeCommand(confDir *string) *cobra.Command {
	return switchCommand(confDir, control.Resume, &cobra.Command{
		Use:   "resume DESTINATION",
		Short: "Go on after a pause, or try again after a halt",
		Long:  "Go on after a pause, or try again after a halt whose cause has been put right. It does not read the settings again.",
	})
}
