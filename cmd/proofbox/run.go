package main

import (
	"os"
	"runtime/pprof"

	"github.com/spf13/cobra"

	"github.com/proofbox/proofbox/orchestrator"
	"github.com/proofbox/proofbox/topologies"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Start a lab, play and judge its steps, write a run folder, and remove the lab",
		Args:  cobra.ExactArgs(1),
	}
	flags := addLabFlags(cmd, "runtime", "links", "seed", "out", "set")
	profile := cmd.Flags().String("cpuprofile", "", "write a CPU profile of the orchestrator and the simulator to this `file`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, err := topologies.Load(args[0], flags.overrides...)
		if err != nil {
			return err
		}
		if *profile != "" {
			out, err := os.Create(*profile)
			if err != nil {
				return usageError{err}
			}
			defer out.Close()
			if err := pprof.StartCPUProfile(out); err != nil {
				return err
			}
			defer pprof.StopCPUProfile()
		}
		c := flags.console()
		result, err := orchestrator.Run(cmd.Context(), file, flags.config(c))
		return flags.conclude(c, result, err)
	}
	return cmd
}
