package main

import (
	"github.com/spf13/cobra"

	"github.com/proofbox/proofbox/orchestrator"
	"github.com/proofbox/proofbox/orchestrator/console"
	"github.com/proofbox/proofbox/orchestrator/record"
)

// labFlags are the flags that the commands which plan or run a lab have in common.
type labFlags struct {
	cmd       *cobra.Command
	cfg       orchestrator.Config
	seed      int64
	overrides []string
	json      bool
}

// addLabFlags gives a command --json, and those of the common flags that are named.
func addLabFlags(cmd *cobra.Command, names ...string) *labFlags {
	f, flags := &labFlags{cmd: cmd}, cmd.Flags()
	flags.BoolVar(&f.json, "json", false, "print one JSON document; progress goes to standard error")
	choose := func(value *string, name, usage string, choices ...string) {
		flags.StringVar(value, name, "", usage)
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
	}
	for _, name := range names {
		switch name {
		case "runtime":
			choose(&f.cfg.Runtime, name, "docker or sim, in place of the file's", orchestrator.Docker, orchestrator.Sim)
		case "links":
			choose(&f.cfg.Links, name, "auto (the default), netem or userspace", "auto", "netem", "userspace")
		case "seed":
			flags.Int64Var(&f.seed, name, 0, "the seed, in place of the file's")
		case "out":
			flags.StringVar(&f.cfg.Out, name, "", "the run `folder` (default: a new one under runs/)")
		case "set":
			flags.StringArrayVar(&f.overrides, name, nil, "replace a value of the file, such as group.ring.count=50; may be repeated")
		}
	}
	return f
}

// console is where the command tells its story.
func (f *labFlags) console() *console.Console {
	if f.json {
		return console.New(stderr)
	}
	return console.New(stdout)
}

// config is what the flags ask for, narrated by c.
func (f *labFlags) config(c *console.Console) orchestrator.Config {
	cfg := f.cfg
	cfg.Hooks = c.Hooks()
	if f.cmd.Flags().Changed("seed") {
		cfg.Seed = &f.seed
	}
	return cfg
}

// conclude prints the end of a run, and gives the command's error.
func (f *labFlags) conclude(c *console.Console, result *record.Result, err error) error {
	if result == nil {
		return err
	}
	c.Verdict(result)
	if f.json {
		if failed := printJSON(result); failed != nil {
			return failed
		}
	}
	return verdict(result.OK, err)
}

func verdict(ok bool, err error) error {
	if err == nil && !ok {
		return exitStatus(exitFailed)
	}
	return err
}
