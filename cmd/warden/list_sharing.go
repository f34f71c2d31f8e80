package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"warden/internal/builds"
	"warden/internal/exit"
	"warden/internal/gate"
	"warden/internal/history"
	"warden/internal/share"
	"warden/internal/text"
)

func sharingCommands() []*cobra.Command {
	return []*cobra.Command{newArchiveCommand(), newS3Command(), newGitHubCommand(), newGitLabCommand()}
}

func progressOf(cmd *cobra.Command) share.Progress {
	return func(line string) { cmd.PrintErrln(text.Line(line)) }
}

func checkLatest(latest int) error {
	if latest < 1 {
		return exit.With(exit.Usage, errors.New("--latest must be 1 or more"))
	}
	return nil
}

// packFlags are the flags of the commands that send a run away.
type packFlags struct {
	history historyFlags
	run     string
	asJSON  bool
}

func (f *packFlags) register(cmd *cobra.Command) {
	f.history.register(cmd)
	cmd.Flags().StringVar(&f.run, "run", "", "the run's `id`, or the start of it (default: the latest)")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print one JSON document")
}

// send loads the run, hands it to pack and prints where it went.
func (f *packFlags) send(cmd *cobra.Command, pack func(context.Context, *history.Run) (share.Packed, error)) error {
	store, err := f.history.open()
	if err != nil {
		return err
	}
	run, err := store.Load(f.run)
	if err != nil {
		return exit.With(exit.Usage, err)
	}
	ctx, _ := gate.Signals(nil)
	packed, err := pack(ctx, run)
	if err != nil {
		return err
	} else if f.asJSON {
		return printJSON(cmd.OutOrStdout(), struct {
			SchemaVersion int `json:"schemaVersion"`
			share.Packed
		}{1, packed})
	}
	for _, name := range packed.Omitted {
		why := "it is a link or a special file"
		if strings.HasSuffix(name, "/") {
			why = "warden was killed before it could mask secrets there"
		}
		cmd.PrintErrf("left out %s: %s\n", text.Line(name), why)
	}
	cmd.PrintErrf("packed run %s (%s)\n", packed.Run, share.Size(packed.Bytes))
	_, err = fmt.Fprintln(cmd.OutOrStdout(), text.Line(packed.Location))
	return err
}

// importFlags are the flags of the commands that bring runs in.
type importFlags struct {
	history historyFlags
	maxSize string
	asJSON  bool
}

func (f *importFlags) register(cmd *cobra.Command) {
	f.history.register(cmd)
	cmd.Flags().StringVar(&f.maxSize, "max-size", "4G", "refuse an archive that is, or unpacks to, more than this `size`")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print one JSON document")
}

// receive calls bring and prints what it did, also when it stopped halfway.
func (f *importFlags) receive(cmd *cobra.Command, bring func(context.Context, share.Importer) (share.Result, error)) error {
	maxBytes, err := builds.ParseSize(f.maxSize)
	if err != nil {
		return exit.With(exit.Usage, fmt.Errorf("--max-size: %w", err))
	}
	store, err := f.history.open()
	if err != nil {
		return err
	}
	ctx, _ := gate.Signals(nil)
	result, err := bring(ctx, share.Importer{Store: store, MaxBytes: maxBytes})
	if result.Imported == nil {
		return err
	}
	if len(result.Failed) > 0 {
		err = cmp.Or(err, exit.Silent(exit.Failed))
	}
	for _, failure := range result.Failed {
		cmd.PrintErrf("cannot import %s: %s\n", text.Line(failure.Artifact), text.Lines(failure.Error))
	}
	if f.asJSON {
		return cmp.Or(printJSON(cmd.OutOrStdout(), struct {
			SchemaVersion int    `json:"schemaVersion"`
			Dir           string `json:"dir"`
			share.Result
		}{1, store.Dir(), result}), err)
	}
	for _, id := range result.Imported {
		fmt.Fprintln(cmd.OutOrStdout(), id)
	}
	cmd.PrintErrf("imported %d run(s) into %s; %d were there already\n", len(result.Imported), text.Line(store.RunsDir()), len(result.Skipped))
	return err
}

// openSource makes the source that a command's arguments and flags name. Its errors are bad usage.
type openSource func(ctx context.Context, cmd *cobra.Command, args []string) (share.Source, error)

// asSync completes a command that imports all that a source lists.
func asSync(cmd *cobra.Command, open openSource) *cobra.Command {
	var flags importFlags
	flags.register(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.receive(cmd, func(ctx context.Context, importer share.Importer) (share.Result, error) {
			source, err := open(ctx, cmd, args)
			if err != nil {
				return share.Result{}, exit.With(exit.Usage, err)
			}
			artifacts, err := source.List(ctx)
			if err != nil {
				return share.Result{}, err
			}
			return importer.Sync(ctx, source, artifacts, progressOf(cmd))
		})
	}
	return cmd
}

// asList completes a command that prints what a source lists. ciRun heads the column of CI runs, where there are any.
func asList(cmd *cobra.Command, ciRun, none string, open openSource) *cobra.Command {
	asJSON := cmd.Flags().Bool("json", false, "print one JSON document")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, _ := gate.Signals(nil)
		source, err := open(ctx, cmd, args)
		if err != nil {
			return exit.With(exit.Usage, err)
		}
		artifacts, err := source.List(ctx)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd.OutOrStdout(), struct {
				SchemaVersion int              `json:"schemaVersion"`
				Artifacts     []share.Artifact `json:"artifacts"`
			}{1, artifacts})
		case len(artifacts) == 0:
			cmd.PrintErrln(none)
			return nil
		}
		return printColumns(cmd.OutOrStdout(), artifactRows(artifacts, ciRun))
	}
	return cmd
}

func artifactRows(artifacts []share.Artifact, ciRun string) [][]string {
	rows := [][]string{{"RUN", "SIZE", "CREATED"}}
	if ciRun != "" {
		rows[0] = []string{"NAME", "SIZE", "CREATED", ciRun, "BRANCH", "COMMIT"}
	}
	for _, a := range artifacts {
		created := ""
		if !a.CreatedAt.IsZero() {
			created = a.CreatedAt.Local().Format(time.DateTime)
		}
		row := []string{cmp.Or(a.Run, a.Name), share.Size(a.Bytes), created, strconv.FormatInt(a.CIRun, 10), a.Branch, fmt.Sprintf("%.8s", a.Commit)}
		rows = append(rows, row[:len(rows[0])])
	}
	return rows
}
