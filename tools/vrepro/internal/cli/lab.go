package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"github.com/vrepro/vrepro/tools/vrepro/internal/lab"
)

// sender asks the lab that --dir names, and turns its refusals into errors.
type sender func(lab.Request) (lab.Reply, error)

func controlling(command *cobra.Command, run func(out io.Writer, send sender, arguments []string) error) *cobra.Command {
	resolve := addDirFlag(command)
	command.RunE = func(command *cobra.Command, arguments []string) error {
		dir, err := resolve()
		if err != nil {
			return err
		}
		return run(command.OutOrStdout(), func(request lab.Request) (lab.Reply, error) {
			reply, err := dir.Send(command.Context(), request)
			switch {
			case reply.Broken != "":
				return reply, harnessError(errors.New(reply.Broken))
			case reply.Refused != "":
				return reply, errors.New(reply.Refused)
			case reply.Injection != nil:
				fmt.Fprint(command.OutOrStdout(), reply.Injection.Output)
				if reply.Injection.Failure != nil {
					fmt.Fprintln(command.OutOrStdout(), "A step", reply.Injection.Failure)
					return reply, exitError{Status: exitFailed}
				}
			}
			return reply, err
		}, arguments)
	}
	return command
}

func printClock(out io.Writer, what string, reply lab.Reply) {
	fmt.Fprintf(out, "%s The lab's clock is at +%s.\n", what, reply.Elapsed.Round(time.Second))
}

func advanceCommand() *cobra.Command {
	command := &cobra.Command{Use: "advance DURATION", Short: "Jump a lab's clock, and return when its world is idle", Args: exactArgs("DURATION")}
	return controlling(command, func(out io.Writer, send sender, arguments []string) error {
		const longest = 30 * 24 * time.Hour
		duration, err := time.ParseDuration(arguments[0])
		if err != nil || duration < 0 || duration > longest {
			return fmt.Errorf("%q is not a duration between 0 and 720h, such as 90s, 10m or 2h", arguments[0])
		}
		reply, err := send(lab.Request{Advance: &duration})
		if err == nil {
			printClock(out, fmt.Sprintf("Advanced by %s.", duration), reply)
		}
		return err
	})
}

func injectCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "inject STEP|FILE|-",
		Short: "Run scenario steps in a lab",
		Long: `Run one scenario step or a list of steps in a lab. They are YAML, given as the argument, in a file, or on
standard input. They may use the parameters and sequences of the lab's scenario.`,
		Example: `  vrepro inject 'link: {client: capv, condition: refuse}'
  vrepro inject '[restart: capv, advance: 10m]'
  vrepro inject 'print: machines.map(m, m.status.phase)'
  vrepro inject trigger
  vrepro inject steps.yaml`,
		Args: exactArgs("STEP|FILE|-"),
	}
	scripts := command.Flags().Bool("allow-scripts", false, "let the steps run scripts")
	return controlling(command, func(out io.Writer, send sender, arguments []string) error {
		steps, err := interruptible(command.Context(), func() (lab.Inject, error) { return readSteps(arguments[0], command.InOrStdin()) })
		if err != nil {
			return err
		}
		steps.AllowScripts = *scripts
		reply, err := send(lab.Request{Inject: &steps})
		if err == nil {
			printClock(out, fmt.Sprintf("Steps run: %d.", reply.Injection.Steps), reply)
		}
		return err
	})
}

var fileName = regexp.MustCompile(`^[^:\[{]*\.(ya?ml|json)$`)

func readSteps(argument string, stdin io.Reader) (lab.Inject, error) {
	const most = 1 << 20
	steps := lab.Inject{Name: "standard input"}
	if argument != "-" {
		if info, err := os.Stat(argument); (err != nil || info.IsDir()) && !fileName.MatchString(argument) {
			return lab.Inject{Name: "argument", Steps: []byte(argument)}, nil
		}
		file, err := os.Open(argument)
		if err != nil {
			return steps, err
		}
		defer func() { _ = file.Close() }()
		steps.Name, stdin = argument, file
	}
	var err error
	if steps.Steps, err = io.ReadAll(io.LimitReader(stdin, most+1)); len(steps.Steps) > most {
		err = fmt.Errorf("%s: steps may have at most 1 MiB", steps.Name)
	}
	return steps, err
}

func nodeCommand() *cobra.Command {
	node := &cobra.Command{Use: "node", Short: "Look inside a lab's nodes, in place of SSH", Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
		return errors.New("usage: vrepro node cat NODE PATH")
	}}
	cat := &cobra.Command{
		Use: "cat NODE PATH", Short: "Print a file from a node's disk", Args: exactArgs("NODE", "PATH"),
		Example: "  vrepro node cat ledger-x7k2p-5lk9n /var/log/cloud-init-output.log",
	}
	node.AddCommand(controlling(cat, func(out io.Writer, send sender, arguments []string) error {
		reply, err := send(lab.Request{Cat: &lab.Cat{Node: arguments[0], Path: arguments[1]}})
		fmt.Fprint(out, reply.Content)
		return err
	}))
	return node
}

func resetCommand() *cobra.Command {
	command := &cobra.Command{Use: "reset", Short: "Put a lab back as `up` left it, under the same kubeconfigs", Args: cobra.NoArgs}
	return controlling(command, func(out io.Writer, send sender, _ []string) error {
		reply, err := send(lab.Request{Reset: true})
		if err == nil {
			printClock(out, "The world is back as it was.", reply)
		}
		return err
	})
}

func downCommand() *cobra.Command {
	command := &cobra.Command{Use: "down", Short: "Stop a lab, and remove what `up` made", Args: cobra.NoArgs}
	resolve := addDirFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		dir, err := resolve()
		if err != nil {
			return err
		}
		if err := dir.Down(command.Context()); err != nil {
			return err
		}
		fmt.Fprintf(command.OutOrStdout(), "The lab in %s is down.\n", dir)
		return nil
	}
	return command
}
