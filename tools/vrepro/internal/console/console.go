// Package console holds what all commands share: exit statuses and output formats.
package console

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

// The exit statuses. An error that does not carry one is bad usage or input.
const (
	// ExitFailed means that an expectation failed, or that something was found or suspected.
	ExitFailed = 1
	ExitUsage  = 2
	// ExitUndecided means that every verdict is unknown.
	ExitUndecided = 3
	ExitHarness   = 125
)

// Exit is an error with an exit status. It has no Cause if the output has already said everything.
type Exit struct {
	Status int
	Cause  error
}

func (e Exit) Error() string { return fmt.Sprint(e.Cause) }

// HarnessError gives err, if there is one, the status ExitHarness.
func HarnessError(err error) error {
	if err == nil {
		return nil
	}
	return Exit{ExitHarness, err}
}

// Streams are a command's standard input and outputs.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Execute runs a command line, prints its error once, and returns the exit status.
func Execute(ctx context.Context, root *cobra.Command, arguments []string, streams Streams) int {
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(arguments)
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.Err)
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[Exit](err)
	if !ok {
		exit = Exit{ExitUsage, err}
	}
	if ctx.Err() != nil {
		exit = Exit{ExitHarness, errors.New("interrupted")}
	}
	if exit.Cause != nil {
		fmt.Fprintln(streams.Err, "vrepro:", exit.Cause)
	}
	return exit.Status
}

// Output is the value of -o.
type Output struct {
	format  string
	formats []string
}

// AddOutputFlag offers text, which is the default, json, and more.
func AddOutputFlag(command *cobra.Command, more ...string) *Output {
	o := &Output{format: "text", formats: slices.Concat([]string{"text", "json"}, more)}
	command.Flags().VarP(o, "output", "o", fmt.Sprintf("one of %v", o.formats))
	return o
}

// String returns the chosen format.
func (o *Output) String() string { return o.format }

// Type implements pflag.Value.
func (o *Output) Type() string { return "format" }

// Set implements pflag.Value.
func (o *Output) Set(format string) error {
	o.format = format
	return suggest.Check("output format", format, o.formats)
}

// IsJSON reports whether JSON was chosen.
func (o *Output) IsJSON() bool { return o.format == "json" }

// Header starts every JSON output.
type Header struct {
	SchemaVersion int `json:"schemaVersion"`
}

// NewHeader returns the present version's.
func NewHeader() Header { return Header{SchemaVersion: 1} }

// PrintJSON prints a document that embeds a Header.
func PrintJSON(w io.Writer, document any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return HarnessError(encoder.Encode(document))
}
