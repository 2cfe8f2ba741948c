package main

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/proofbox/proofbox/compose"
	"github.com/proofbox/proofbox/orchestrator"
	"github.com/proofbox/proofbox/topologies"
)

func composeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compose FILE",
		Short: "Write a lab as a Docker Compose project, without its steps",
		Args:  cobra.ExactArgs(1),
	}
	flags := addLabFlags(cmd, "links", "seed", "set")
	out := cmd.Flags().String("out", "", "the project's `folder` (default: the file's name, then -compose)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, err := topologies.Load(args[0], flags.overrides...)
		if err != nil {
			return err
		}
		c := flags.console()
		dir := cmp.Or(*out, strings.TrimSuffix(filepath.Base(args[0]), filepath.Ext(args[0]))+"-compose")
		lab, err := orchestrator.Compose(cmd.Context(), file, flags.config(c), dir)
		if err != nil {
			return err
		}
		path := filepath.Join(dir, compose.FileName)
		c.Printf("Wrote the lab %s to %s. In that folder:", lab, path)
		c.Printf("  docker compose up -d      starts it; proofbox ls, exec, logs, forward and do then work on it")
		c.Printf("  docker compose down -v    removes it")
		if flags.json {
			return printJSON(map[string]string{"lab": lab, "file": path})
		}
		return nil
	}
	return cmd
}
