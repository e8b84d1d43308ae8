// Package collectcmd is "vrepro collect".
package collectcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/evidence"
	"github.com/vrepro/vrepro/tools/internal/live"
	"github.com/vrepro/vrepro/tools/vrepro/internal/console"
	"github.com/vrepro/vrepro/tools/vrepro/internal/sourceflags"
)

// Command returns the command.
func Command() *cobra.Command {
	command := &cobra.Command{
		Use:   "collect --out FILE",
		Short: "Save what the detectors need from a live site",
		Long: `Save API objects, controller logs and the vCenter inventory as a tar.gz that "vrepro detect" reads.

It only reads, asks for no Secrets, and redacts bootstrap files, passwords and tokens.
vCenter is read if GOVC_URL is set, with GOVC_USERNAME, GOVC_PASSWORD and GOVC_TLS_CA_CERTS.`,
		Example: `  vrepro collect --kubeconfig management.kubeconfig --workload-kubeconfig shop.kubeconfig --out site.tar.gz
  vrepro collect --print-script > collect.sh`,
		Args: cobra.NoArgs,
	}
	source := sourceflags.Add(command)
	source.AddRules(command, "also gather the kinds and logs that this rules `file` declares")
	out := command.Flags().String("out", "", "`file` to write the bundle to")
	printScript := command.Flags().Bool("print-script", false, "print a kubectl and govc script that gathers the same, and read nothing")
	output := console.AddOutputFlag(command)
	command.MarkFlagsMutuallyExclusive("out", "print-script")
	command.RunE = func(command *cobra.Command, _ []string) error {
		own, err := source.Rules()
		if err != nil {
			return err
		}
		if *printScript {
			return console.HarnessError(evidence.WriteScript(command.OutOrStdout(), detect.ExtrasFor(own...)))
		}
		if *out == "" || *out == "-" {
			return errors.New("name the bundle's file with --out, or use --print-script")
		}
		access, err := source.Access()
		if err != nil {
			return err
		}
		site, err := save(command.Context(), access, *out)
		if err != nil {
			return err
		}
		if output.IsJSON() {
			return console.PrintJSON(command.OutOrStdout(), report{console.NewHeader(), *out, site.Summary()})
		}
		printSummary(command.OutOrStdout(), *out, site.Summary())
		return nil
	}
	return command
}

type report struct {
	console.Header
	Bundle string `json:"bundle"`
	evidence.Summary
}

// save leaves either a whole bundle that only its owner can read, or the path as it was.
func save(ctx context.Context, access evidence.Access, path string) (*evidence.Evidence, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("--out %s is not a regular file", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".vrepro-bundle-*")
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	site, err := evidence.WriteBundle(ctx, access, file)
	if err != nil {
		return nil, err
	}
	if err := sourceflags.CheckReached(site); err != nil {
		return nil, err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, err)
	}
	return site, os.Rename(file.Name(), path)
}

func printSummary(w io.Writer, path string, summary evidence.Summary) {
	for _, cluster := range summary.Clusters {
		if cluster.Unreachable != "" {
			continue
		}
		fmt.Fprintf(w, "%s: %d objects, %d log lines\n", cluster.Name, count(cluster.Kinds), count(cluster.Logs))
		printMissing(w, cluster.Kinds, "")
		printMissing(w, cluster.Logs, "log of ")
	}
	if len(summary.VCenter) == 0 {
		fmt.Fprintln(w, "vCenter: not read; set GOVC_URL to include it")
	} else {
		fmt.Fprintf(w, "vCenter: %d virtual machines\n", summary.VCenter[0].Count)
		printMissing(w, summary.VCenter, "")
	}
	for _, warning := range summary.Warnings {
		fmt.Fprintln(w, "warning:", warning)
	}
	fmt.Fprintln(w, "Wrote", path)
}

func count(parts []evidence.Part) (total int) {
	for _, part := range parts {
		total += part.Count
	}
	return total
}

// printMissing passes over what the site does not have, since no site has every kind and controller.
func printMissing(w io.Writer, parts []evidence.Part, prefix string) {
	for _, part := range parts {
		if !part.Complete && part.Problem != live.ErrNotServed.Error() && part.Problem != live.ErrNoPod.Error() {
			fmt.Fprintf(w, "  missing %s%s: %s\n", prefix, part.Name, part.Problem)
		}
	}
}
