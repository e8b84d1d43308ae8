// Package cli is the vrepro command.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/vrepro/vrepro/internal/suggest"
)

// The exit statuses. Any error that does not carry one is bad usage or input.
const (
	exitFailed  = 1
	exitUsage   = 2
	exitHarness = 125
)

// exitError has no cause if the output has already said everything.
type exitError struct {
	status int
	cause  error
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }

func harnessError(err error) error {
	if err == nil {
		return nil
	}
	return exitError{exitHarness, err}
}

// Run runs a command line, and returns its exit status.
func Run(ctx context.Context, arguments []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:   "vrepro",
		Short: "Reproduce Kubernetes-on-vSphere failures, and prove a detector and a fix against each",
		Long: `vrepro reproduces Kubernetes-on-vSphere failures with real API servers, a simulated vCenter and a virtual clock.

Exit status: 0 all held; 1 an expectation failed; 2 bad usage or input; 125 the harness could not run.`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(listCommand(), runCommand(), validateCommand(), doctorCommand())
	root.SetArgs(arguments)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})

	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{exitUsage, err}
	}
	if ctx.Err() != nil {
		exit = exitError{exitHarness, errors.New("interrupted")}
	}
	if exit.cause != nil {
		fmt.Fprintln(stderr, "vrepro:", exit.cause)
	}
	return exit.status
}

// output is the value of -o.
type output struct {
	format  string
	formats []string
}

func addOutputFlag(command *cobra.Command, more ...string) *output {
	o := &output{format: "text", formats: slices.Concat([]string{"text", "json"}, more)}
	command.Flags().VarP(o, "output", "o", fmt.Sprintf("one of %v", o.formats))
	return o
}

func (o *output) String() string { return o.format }
func (o *output) Type() string   { return "format" }
func (o *output) isJSON() bool   { return o.format == "json" }

func (o *output) Set(format string) error {
	o.format = format
	return suggest.Check("output format", format, o.formats)
}

// header starts every JSON output.
type header struct {
	SchemaVersion int `json:"schemaVersion"`
}

func newHeader() header { return header{SchemaVersion: 1} }

func printJSON(w io.Writer, document any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return harnessError(encoder.Encode(document))
}
