package main

import (
	"github.com/spf13/cobra"

	"github.com/proofbox/proofbox/orchestrator"
	"github.com/proofbox/proofbox/topologies"
)

func upCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "up FILE",
		Short: "Start a lab that stays up, without playing its steps",
		Args:  cobra.ExactArgs(1),
	}
	flags := addLabFlags(cmd, "runtime", "links", "seed", "out", "set")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, err := topologies.Load(args[0], flags.overrides...)
		if err != nil {
			return err
		}
		c := flags.console()
		cfg := flags.config(c)
		cfg.Detached = true
		lab, err := orchestrator.Start(cmd.Context(), file, cfg)
		if err != nil {
			return err
		}
		result, err := lab.Close(nil)
		if err != nil {
			return err
		}
		c.Printf("Look into it with proofbox ls, exec, logs, capture and do. Remove it with: proofbox down %s", result.Lab)
		if flags.json {
			return printJSON(result)
		}
		return nil
	}
	return cmd
}
