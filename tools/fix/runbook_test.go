package fix_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/vmware/govmomi/cli"
	_ "github.com/vmware/govmomi/cli/device"
	_ "github.com/vmware/govmomi/cli/library"
	_ "github.com/vmware/govmomi/cli/object"
	_ "github.com/vmware/govmomi/cli/role"
	_ "github.com/vmware/govmomi/cli/vm"
	_ "github.com/vmware/govmomi/cli/vm/disk"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/vrepro/vrepro/tools/fix"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
	"github.com/vrepro/vrepro/tools/internal/testsite"
)

// TestMain lets the test binary stand in for govc.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "govc" {
		os.Exit(cli.Run(os.Args[1:]))
	}
	m.Run()
}

// sh runs a script against the lab, which recovers only once the script says that it is waiting.
func (l *lab) sh(script string, environment ...string) (output string, err error) {
	dir := l.TempDir()
	testsite.Must(l.T, os.Symlink(must(os.Executable()), filepath.Join(dir, "govc")))
	testsite.Must(l.T, os.Symlink(l.Kubectl, filepath.Join(dir, "kubectl")))
	testsite.Must(l.T, os.WriteFile(filepath.Join(dir, "runbook.sh"), []byte(script), 0o600))
	command := exec.CommandContext(l.Context(), "sh", "runbook.sh")
	command.Dir = dir
	command.Env = append([]string{
		"PATH=" + dir + ":" + os.Getenv("PATH"), "HOME=" + dir, "VERIFY_SECONDS=30",
		"MANAGEMENT_KUBECONFIG=" + l.Kubeconfig, "WORKLOAD_KUBECONFIG=" + l.Kubeconfig,
		// A runbook starts kubectl dozens of times. These spare it discovery, garbage collection and idle threads.
		"KUBECACHEDIR=" + filepath.Join(filepath.Dir(l.Kubeconfig), "cache"), "GOGC=off", "GOMAXPROCS=1",
	}, environment...)
	if vCenter := l.site.Access.VCenter; vCenter != nil {
		command.Env = append(command.Env, "GOVC_URL="+vCenter.URL.String(), "GOVC_INSECURE=1")
	}
	lines := bufio.NewScanner(must(command.StderrPipe()))
	testsite.Must(l.T, command.Start())
	for lines.Scan() {
		output += lines.Text() + "\n"
		if strings.HasPrefix(lines.Text(), "waiting: ") {
			l.recover()
		}
	}
	return output, command.Wait()
}

func (l *lab) mustRun(script string) string {
	l.Helper()
	output, err := l.sh(script)
	if err != nil {
		l.Fatalf("%v:\n%s", err, output)
	}
	return output
}

func rollbackOf(runbook string) string {
	var script string
	for line := range strings.Lines(runbook) {
		if command, ok := strings.CutPrefix(line, "#   "); ok {
			script += command
		}
	}
	return script
}

func testRunbooks(t *testing.T, server testsite.Server, incidents ...string) {
	for _, incident := range incidents {
		t.Run(incident, func(t *testing.T) {
			l := newRepairableLab(t, server, incident)
			before, runbook := l.state(), l.plan().Runbook()
			if output := l.mustRun(runbook); !strings.Contains(output, "waiting: ") || !strings.HasSuffix(output, "The repair is verified.\n") {
				t.Errorf("the runbook did not wait for recovery:\n%s", output)
			}
			l.wantRepaired()
			if output, err := l.sh(runbook); err == nil || !strings.Contains(output, "no longer matches the evidence") || strings.Contains(output, "step 1/") {
				t.Errorf("on the repaired site the runbook gave %v:\n%s", err, output)
			}
			if incident != "vcenter-disconnect" {
				// A command for what a later step has taken back fails on its precondition.
				l.mustRun(rollbackOf(runbook))
				l.wantState(before)
			}
		})
	}
}

const ownedBy = `{"metadata":{"ownerReferences":[{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":%q,"name":%q,"uid":"x"}]}}`

func (l *lab) addWorker(name, status string) {
	machine := &unstructured.Unstructured{}
	testsite.Must(l.T, yaml.Unmarshal([]byte(`{apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine,
  metadata: {namespace: apps, name: `+name+`, labels: {cluster.x-k8s.io/cluster-name: web}},
  spec: {clusterName: web, bootstrap: {dataSecretName: x}, infrastructureRef: {apiGroup: x.io, kind: X, name: x}}}`), machine))
	testsite.Must(l.T, l.Create(l.Context(), machine))
	l.Cleanup(func() { l.Remove(l.T, machine) })
	l.merge(machine, fmt.Sprintf(ownedBy, "MachineSet", "web-edge-b"))
	testsite.Must(l.T, l.Status().Patch(l.Context(), machine, client.RawPatch(types.MergePatchType, []byte(status))))
}

func testRunbookChecks(t *testing.T, server testsite.Server) {
	var runbook string
	t.Run("no recovery", func(t *testing.T) {
		l := newLab(t, server, "label-reorder")
		l.options = choose("keep-label", "tier")
		l.merge(l.get(clusterAPI, "MachineDeployment", "apps", "web-edge"), `{"spec":{"replicas":2}}`)
		l.merge(l.get(clusterAPI, "MachineSet", "apps", "web-edge-b"), fmt.Sprintf(ownedBy, "MachineDeployment", "web-edge"))
		l.addWorker("joined", `{"status":{"nodeRef":{"name":"joined"}}}`)
		l.addWorker("starting", `{}`)
		runbook = l.plan().Runbook()
		// The pool is short of a Node whichever template it has.
		l.rotateTheTemplate()
		if output, err := l.sh(runbook, "VERIFY_SECONDS=0"); err == nil || !strings.Contains(output, "waiting: until pool edge has all its Machines, each new and with a Node\nstopped: no recovery") {
			t.Errorf("got %v:\n%s", err, output)
		}
	})
	t.Run("rolled back while the health check is off", func(t *testing.T) {
		l := newRepairableLab(t, server, "dual-mounts")
		before, whole := l.state(), l.plan().Runbook()
		firstSteps, _, _ := strings.Cut(whole, "say 'step 4/6")
		l.mustRun(firstSteps + "trap - EXIT")
		l.wantState("[] map[healthCheck:map[enabled:false]] map[vrepro.io/dual-mounts-health-check:unset]")
		l.mustRun("set -e\n" + rollbackOf(whole))
		l.wantState(before)
	})
	t.Run("a new setting beside the health check", func(t *testing.T) {
		l := newLab(t, server, "dual-mounts")
		stale := l.plan().Runbook()
		l.merge(l.get(clusterAPI, "Cluster", "prod", "erp"), `{"spec":{"topology":{"controlPlane":{"replicas":3}}}}`)
		if output, err := l.sh(stale); err == nil || !strings.Contains(output, "no longer matches the evidence") {
			t.Errorf("got %v:\n%s", err, output)
		}
	})
	t.Run("a namesake", func(t *testing.T) {
		if output, err := newLab(t, server, "label-reorder").sh(runbook); err == nil || !strings.Contains(output, ".metadata.uid of TanzuKubernetesCluster apps/web differs") {
			t.Errorf("got %v:\n%s", err, output)
		}
	})
}

// testRunbookImport plans from evidence that has nothing of vCenter.
func testRunbookImport(t *testing.T, server testsite.Server) {
	l := newRepairableLab(t, server, "image-deletion")
	_, ova := writeAppliances(t)
	s := l.look()
	s.VCenter = testsite.Broken(t, l.incident, "vCenter").VCenter
	l.mustRun(must(newPlan(l.incident, s, fix.Options{Choices: map[string]string{"import-from": ova}, Elsewhere: true})).Runbook())
	l.wantState("[photon-1 renamed]")
}

func TestRunbooksQuoteNames(t *testing.T) {
	const name = "a'b\" $(touch x) `touch x`\ntouch x\r\x1b[2J\u202e <b>"
	s := testsite.Broken(t, "shutdown-node-detach", "")
	s.Workloads[0].Name, s.Workloads[0].Of(snapshot.KindPersistentVolume).Items[0].Name, s.VCenter.VMs.Items[0].Name = name, name, name
	plan := must(newPlan("shutdown-node-detach", s, fix.Options{}))
	for _, text := range []string{plan.Runbook(), plan.MarkdownRunbook()} {
		if strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) || strings.Contains(text, "\ntouch") {
			t.Errorf("a control character got through:\n%q", text)
		}
	}
	if title, _, _ := strings.Cut(plan.MarkdownRunbook(), "\n"); !strings.HasSuffix(title, `\<b\>`) {
		t.Errorf("markup got through: %s", title)
	}

	// Every command runs, and gets its words as they were.
	script := strings.Replace(plan.Runbook(), "### Checks", `kubectl() { printf '%s\n' "$@" >&3; }; govc() { kubectl "$@"; }; stop() { :; }; await() { :; }; set +e; exec 3>&1 #`, 1)
	command := exec.CommandContext(t.Context(), "sh", "-c", script)
	command.Dir, command.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "WORKLOAD_KUBECONFIG=none", "GOVC_URL=none"}
	output, err := command.Output()
	if files := must(os.ReadDir(command.Dir)); err != nil || !strings.Contains(string(output), "\npatch\npersistentvolumes/"+name+"\n") || len(files) > 0 {
		t.Errorf("got %v, files %v and output %q", err, files, output)
	}
}
