package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/tools/internal/testsite"
)

// person answers at a terminal, after doing something else.
type person struct {
	answer    string
	meanwhile func()
}

func (p person) Read(buffer []byte) (int, error) {
	if p.meanwhile != nil {
		p.meanwhile()
	}
	return copy(buffer, p.answer), io.EOF
}

// runFix returns standard output, after checking the status and that either output has each of the texts.
func runFix(t *testing.T, input io.Reader, line string, status int, texts ...string) string {
	t.Helper()
	var out, errs strings.Builder
	command := newFixCommand(func(input io.Reader) bool { _, ok := input.(person); return ok || isTerminal(input) })
	got := execute(t.Context(), command, append([]string{}, strings.Fields(line)...), Streams{In: input, Out: &out, Err: &errs})
	for _, text := range texts {
		if got != status || !strings.Contains(out.String()+errs.String(), text) {
			t.Fatalf("fix %s: got status %d, want %d and %q:\n%s%s", line, got, status, text, &out, &errs)
		}
	}
	return out.String()
}

func TestFixRefusesBadUsage(t *testing.T) {
	for line, want := range map[string]string{
		"":                                     "name one fix: cluster-paused, csi-cannot-find-node, ",
		"dual-mount":                           "dual-mounts",
		"session-leak":                         "has no automatic fix. The workaround: ",
		"dual-mounts":                          "give the site with --kubeconfig",
		"dual-mounts --from x --apply":         "--from cannot be combined with --apply",
		"dual-mounts --from absent.yaml":       "absent.yaml",
		"dual-mounts --kubeconfig absent":      "absent",
		"dual-mounts --kubeconfig=":            "--kubeconfig is empty",
		"dual-mounts --choose a":               "write NAME=VALUE",
		"dual-mounts -o markdown":              "is for the runbook",
		"dual-mounts --timeout -1s":            "must not be negative",
		"dual-mounts -n prod":                  "with --cluster",
		"dual-mounts --apply --now 2030-01-01": "cannot be combined with --now",
		"dual-mounts --undo x":                 "with no NAME",
		"--undo . ":                            "is not a backup folder",
		"--undo \x1b[2J":                       `\x1b[2J`,
	} {
		runFix(t, nil, line, exitUsage, want)
	}
}

type fixSite struct {
	*testing.T
	testsite.Server
	line string
}

func newFixSite(t *testing.T, server testsite.Server) fixSite {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	server.Load(t, "label-reorder")
	return fixSite{t, server, "label-reorder --kubeconfig " + server.Kubeconfig + " --keep-label tier "}
}

func (s fixSite) merge(apiVersion, kind, name, patch string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"namespace": "apps", "name": name}}}
	testsite.Must(s.T, s.Patch(s.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch))))
	return object
}

func (s fixSite) mergeOwner(patch string) *unstructured.Unstructured {
	return s.merge("run.tanzu.vmware.com/v1alpha2", "TanzuKubernetesCluster", "web", patch)
}

func (s fixSite) wantZoneLabel(want bool) {
	s.Helper()
	if spec := fmt.Sprint(s.mergeOwner("{}").Object["spec"]); strings.Contains(spec, "example.com/zone") != want {
		s.Fatalf("the spec is %s, want the zone label: %v", spec, want)
	}
}

func TestFixOnASite(t *testing.T) {
	t.Setenv("GOVC_URL", "")
	server := testsite.StartServer(t)

	t.Run("nothing changes without a yes", func(t *testing.T) {
		s := newFixSite(t, server)
		runFix(t, nil, s.line, 0, "Cluster:    apps/web", strings.TrimSuffix(server.Config.Host, "/"), "lose example.com/zone", "--type=json", "Nothing was changed")
		if files, _ := os.ReadDir(os.Getenv("XDG_STATE_HOME")); len(files) > 0 {
			t.Errorf("a plan left %v", files)
		}
		runFix(t, nil, s.line+"--keep-label=", 2, "--keep-label", "one of example.com/zone, tier")
		runFix(t, nil, s.line+"--cluster a/b", 2, "but in apps/web")
		runFix(t, nil, "dual-mounts --apply --yes --force --kubeconfig "+server.Kubeconfig, 1, "the verdict is clear")
		runFix(t, strings.NewReader("y\n"), s.line+"--apply", 1, "no terminal")
		runFix(t, person{}, s.line+"--apply", 1, "not confirmed")
		runFix(t, person{answer: "n\n"}, s.line+"--apply", 1, "not confirmed")
		runFix(t, person{"n\n", func() { runFix(t, nil, s.line+"--apply --yes", 1, "another run of this fix") }}, s.line+"--apply", 1, "not confirmed")
		s.wantZoneLabel(true)
	})

	t.Run("the current context is never the management cluster", func(t *testing.T) {
		s := newFixSite(t, server)
		t.Setenv("KUBECONFIG", server.Kubeconfig)
		runFix(t, nil, "label-reorder --keep-label tier --apply --yes --workload-kubeconfig "+server.Kubeconfig, 1, "the verdict is unknown")
		s.wantZoneLabel(true)
	})

	t.Run("the site changes during the question", func(t *testing.T) {
		s := newFixSite(t, server)
		relabel := func(labels string) func() {
			return func() { s.mergeOwner(`{"spec":{"topology":{"nodePools":[{"name":"edge","labels":` + labels + `}]}}}`) }
		}
		runFix(t, person{"y\n", relabel(`{"example.com/zone":"b","tier":"front"}`)}, s.line+"--apply", 1, "the plan is now another")
		runFix(t, person{"y\n", relabel(`{"example.com/zone":"b"}`)}, s.line+"--apply", 1, "the verdict is clear")
		s.wantZoneLabel(true)
	})

	t.Run("apply, resume and undo", func(t *testing.T) {
		s := newFixSite(t, server)
		runFix(t, person{answer: "yes\n"}, s.line+"--apply --timeout 1ms", 1, "backup: ", "step 2/3 done\nstep 3/3: Wait", "no recovery within 1ms")
		s.wantZoneLabel(false)
		runFix(t, nil, s.line, 0, "the unfinished run in", "rolling pools (done)")
		runFix(t, nil, s.line+"--keep-label other", 2, "was not started with the choice keep-label=other")

		s.merge("bootstrap.cluster.x-k8s.io/v1beta2", "KubeadmConfigTemplate", "web-edge-b",
			`{"spec":{"template":{"spec":{"joinConfiguration":{"nodeRegistration":{"kubeletExtraArgs":[{"name":"node-labels","value":"tier=front"}]}}}}}}`)
		var result fixReport
		testsite.Must(t, json.Unmarshal([]byte(runFix(t, nil, s.line+"--apply --yes -o json", 0, "step 3/3 done")), &result))
		if result.SchemaVersion != 1 || !result.Verified || !result.Resumed {
			t.Errorf("got %+v", result)
		}
		runFix(t, nil, s.line+"--apply --yes", 1, "the verdict is clear")

		runFix(t, nil, "--undo "+result.Backup, 1, "no terminal")
		s.wantZoneLabel(false)
		runFix(t, nil, "--yes --undo "+result.Backup, 0, "restored: .spec.topology.nodePools[name=edge].labels")
		s.wantZoneLabel(true)
	})

	t.Run("a runbook from a dump", func(t *testing.T) {
		newFixSite(t, server)
		dump, err := exec.CommandContext(t.Context(), server.Kubectl, "--kubeconfig", server.Kubeconfig, "--cache-dir", t.TempDir(), "get", "-A", "-o", "yaml",
			"tanzukubernetesclusters,clusters,machinedeployments,machinesets,kubeadmconfigtemplates").Output()
		testsite.Must(t, err)
		path := filepath.Join(t.TempDir(), "dump.yaml")
		testsite.Must(t, os.WriteFile(path, dump, 0o600))
		line := "label-reorder --keep-label tier --from " + path
		if runbook := runFix(t, nil, line, 0, "set -eu", "/web -n apps --type=json", "### Rollback"); !strings.HasPrefix(runbook, "#!/bin/sh\n") {
			t.Errorf("the output is not only the script:\n%s", runbook)
		}
		runFix(t, nil, line+" -o markdown", 0, "# Runbook: fix label-reorder in cluster apps/web", "```sh\nset -eu")
	})
}
