package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/proofbox/proofbox/orchestrator/docker"
)

func downCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "down [LAB]",
		Short: "Remove a lab, and what is left of any whose switch has died",
		Args:  cobra.MaximumNArgs(1),

		ValidArgsFunction: completeLabs,
	}
	flags := addLabFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c := flags.console()
		removed, err := docker.Down(cmd.Context(), strings.Join(args, ""), c.Hooks().Progress)
		if err != nil {
			return err
		}
		if flags.json {
			return printJSON(map[string][]string{"removed": append([]string{}, removed...)})
		}
		for _, lab := range removed {
			c.Printf("Removed %s.", lab)
		}
		if len(removed) == 0 {
			c.Printf("No lab is up.")
		}
		return nil
	}
	return cmd
}
