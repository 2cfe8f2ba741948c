package main

import (
	"github.com/spf13/cobra"

	"github.com/proofbox/proofbox/orchestrator"
)

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay RUN",
		Short: "Play a run folder again, and compare the two",
		Args:  cobra.ExactArgs(1),
	}
	flags := addLabFlags(cmd, "runtime", "links", "out")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c := flags.console()
		comparison, err := orchestrator.Replay(cmd.Context(), args[0], flags.config(c))
		if comparison == nil {
			return err
		}
		c.Compare(comparison)
		c.Verdict(comparison.Replay)
		if flags.json {
			if err := printJSON(comparison); err != nil {
				return err
			}
		}
		return verdict(comparison.Replay.OK && (comparison.SameOps || !comparison.Exact), err)
	}
	return cmd
}
