package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/canal-server/canal-server/internal/config"
	"github.com/canal-server/canal-server/server"
)

func checkCommand(confDir *string) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "check [DESTINATION...]",
		Short: "Try the settings, each source and each broker",
		Long: "Try the settings, each source and each broker, and say what fixes each finding.\n\n" +
			"It reads on from each saved cursor to see whether its rows can be named, and changes nothing. It sends none to a broker.\n" +
			"Run it on Canal's conf directory before a swap, while Canal is running. It fails if any finding is a failure.",
		ValidArgsFunction: completeDestinations(confDir, math.MaxInt),
		RunE: func(cmd *cobra.Command, names []string) error {
			findings, failures := []server.Finding{}, 0
			report := func(f server.Finding) {
				if findings = append(findings, f); f.Level == server.Failure {
					failures++
				}
				if !asJSON {
					fmt.Fprintf(cmd.OutOrStdout(), "%-7s  %s: %s\n", f.Level, strings.TrimSpace(f.Destination+" "+f.Subject), f.Message)
				}
			}
			if cfg, err := config.Load(*confDir); err != nil {
				report(server.Finding{Subject: "settings", Level: server.Failure, Message: err.Error()})
			} else {
				server.Check(cmd.Context(), cfg, names, report)
			}
			if asJSON {
				if err := printJSON(cmd, findings); err != nil {
					return err
				}
			}
			if failures > 0 {
				return fmt.Errorf("%d of the checks failed", failures)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the findings as JSON")
	return cmd
}
