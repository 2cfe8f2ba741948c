package main

import (
	"github.com/spf13/cobra"

	"github.com/proofbox/proofbox/orchestrator"
	"github.com/proofbox/proofbox/topologies"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Validate and describe a topology file; start nothing",
		Args:  cobra.ExactArgs(1),
	}
	flags := addLabFlags(cmd, "runtime", "seed", "set")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		file, err := topologies.Load(args[0], flags.overrides...)
		if err != nil {
			return err
		}
		c := flags.console()
		description, err := orchestrator.Check(file, flags.config(c))
		if err != nil {
			return err
		}
		if flags.json {
			return printJSON(description)
		}
		c.Describe(args[0], description)
		return nil
	}
	return cmd
}
