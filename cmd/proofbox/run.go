package main

import (
	"cmp"
	"os"
	"runtime/pprof"

	"github.com/spf13/cobra"

	"github.com/proofbox/proofbox/orchestrator/report"
	"github.com/proofbox/proofbox/topologies"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Start a lab, play and judge its steps, write a run folder, and remove the lab",
		Example: `  proofbox run topologies/heal.toml --watch
  proofbox run topologies/heal.toml --runtime sim --vary group.ring.count=100,300 --seeds 5`,
		Args: cobra.ExactArgs(1),
	}
	flags := addLabFlags(cmd, "runtime", "links", "seed", "out", "set")
	show := addShowFlags(cmd, false)
	sweep := addSweepFlags(cmd, flags)
	junit := cmd.Flags().String("junit", "", "write the verdicts as JUnit XML to this `file`")
	profile := cmd.Flags().String("cpuprofile", "", "write a CPU profile of the orchestrator and the simulator to this `file`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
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
		if sweep.asked() {
			suites, err := sweep.run(cmd.Context(), args[0])
			return cmp.Or(saveJUnit(*junit, suites), err)
		}
		file, err := topologies.Load(args[0], flags.overrides...)
		if err != nil {
			return err
		}
		c := flags.console()
		result, err := show.run(cmd.Context(), c, file, flags.config(c))
		if err = flags.conclude(c, result, err); show.dir == "" {
			return err
		}
		return cmp.Or(saveJUnit(*junit, []report.Suite{{Dir: show.dir}}), show.leaveReport(c), err)
	}
	return cmd
}
