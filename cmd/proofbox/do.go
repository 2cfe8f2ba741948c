package main

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/proofbox/proofbox/orchestrator"
	"github.com/proofbox/proofbox/orchestrator/step"
	"github.com/proofbox/proofbox/topologies"
)

const labUsage = "the lab, if more than one is up"

func doCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "do STEP [KEY=VALUE]...",
		Short: "Play one step on a lab that is up",
		Example: `  proofbox do partition 'sides=["region:europe", "rest"]'
  proofbox do lookup count=100 --expect 'success == 1'
  proofbox do heal`,
		Args:      cobra.MinimumNArgs(1),
		ValidArgs: step.Verbs(),
	}
	flags := addLabFlags(cmd)
	name := cmd.Flags().String("lab", "", labUsage)
	var written topologies.Step
	cmd.Flags().StringVar(&written.Name, "name", "", "a name by which later steps refer to this one")
	cmd.Flags().StringArrayVar(&written.Expect, "expect", nil, "an expectation; may be repeated")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		written.Do = args[0]
		if _, err := step.KindOf(written.Do); err != nil {
			return usageError{err}
		}
		if written.Args, err = topologies.ParseArgs(args[1:]); err != nil {
			return err
		}
		lab, err := orchestrator.Attach(cmd.Context(), *name, flags.config(flags.console()))
		if err != nil {
			return err
		}
		played, err := lab.Play(cmd.Context(), written)
		_, closing := lab.Close(nil)
		if flags.json && played.Do != "" {
			closing = cmp.Or(closing, printJSON(played))
		}
		return verdict(played.OK, cmp.Or(err, closing))
	}
	return cmd
}

func saveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "save FILE",
		Short: "Write a lab that is up, with the steps played on it, as a topology file",
		Args:  cobra.ExactArgs(1),
	}
	name := cmd.Flags().String("lab", "", labUsage)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		lab, err := orchestrator.Attach(cmd.Context(), *name, orchestrator.Config{})
		if err != nil {
			return err
		}
		text, err := lab.Topology()
		if _, closing := lab.Close(nil); err != nil || closing != nil {
			return cmp.Or(err, closing)
		}
		file, err := os.OpenFile(args[0], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return usageError{err}
		}
		_, err = file.Write(text)
		return errors.Join(err, file.Close())
	}
	return cmd
}
