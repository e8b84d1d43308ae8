package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/evidence"
	"github.com/vrepro/vrepro/tools/fix"
)

const site = ` --kubeconfig lab/management.kubeconfig --workload-kubeconfig lab/workload.kubeconfig`

// incident is a lab, with what a support engineer has to choose and to ask for.
type incident struct {
	name, fixFlags string
	// logs are "context namespace pod".
	logs []string
	// byHand is what the fix leaves to a person, before the world is healthy.
	byHand func(*terminal)
}

func incidents() []incident {
	return []incident{
		{name: "vcenter-disconnect", logs: []string{"management capv-system deploy/capv-controller-manager"}},
		{name: "image-deletion", fixFlags: " --import-from image.ovf", logs: []string{"management vmware-system-vmop deploy/vmop-controller-manager"}},
		{name: "label-reorder", fixFlags: " --keep-label tier", logs: []string{"management vmware-system-capw deploy/capi-controller-manager"}},
		{name: "dual-mounts"},
		{name: "shutdown-node-detach", logs: []string{"workload kube-system kube-controller-manager-vim-control-plane-0"}},
	}
}

func TestDetectAndFixOnTheLab(t *testing.T) {
	for _, in := range incidents() {
		t.Run(in.name, func(t *testing.T) {
			t.Parallel()
			term := up(t, in.name)
			// It comes first, because it reads ages, and a lab's clock runs.
			if follow := publishedReports()[in.name]; follow != nil {
				t.Run("published report", func(t *testing.T) { follow(t, term.on(t)) })
				term.run("vrepro reset")
			}
			term.write("image.ovf", `<Envelope xmlns="http://schemas.dmtf.org/ovf/envelope/1"><References/></Envelope>`)
			t.Run("evidence", func(t *testing.T) { in.detectEverywhere(term.on(t)) })
			t.Run("apply", func(t *testing.T) { in.apply(term.on(t)) })
			t.Run("killed after each step", func(t *testing.T) { in.applyInPieces(term.on(t)) })
			t.Run("runbook", func(t *testing.T) { in.followRunbook(term.on(t)) })
			if in.name == "vcenter-disconnect" {
				t.Run("a closed pipe does not end a fix", func(t *testing.T) { in.applyIntoAClosedPipe(term.on(t)) })
			}
		})
	}
}

// The catalogue's other fixes are each applied in a lab, and then run as a runbook.
func TestOtherFixesOnTheLab(t *testing.T) {
	choices := map[string]string{
		"cluster-paused": " --sole-owner yes", "pdb-blocks-drain": " --budget default/web",
		"snapshot-blocks-detach": " --snapshot nightly-backup", "template-missing": " --choose rename-from=photon-kube-old",
	}
	byHand := map[string]func(*terminal){"powered-off-node-holds-volume": bringTheNodeBack}
	for _, name := range fix.Names() {
		if slices.ContainsFunc(incidents(), func(in incident) bool { return in.name == name }) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in, term := incident{name: name, fixFlags: choices[name], byHand: byHand[name]}, up(t, name)
			t.Run("apply", func(t *testing.T) { in.apply(term.on(t)) })
			t.Run("runbook", func(t *testing.T) { in.followRunbook(term.on(t)) })
		})
	}
}

// The fix frees the volume, and leaves the node off.
func bringTheNodeBack(term *terminal) {
	term.run("vrepro advance 2m && kubectl --context workload get pods -l app=app", `^app-\S+ +1/1 +Running`)
	term.exits(1, "vrepro status", "is not Ready")
	term.run("kubectl --context workload taint node $(govc find / -type m -runtime.powerState poweredOff -name 'shop-*' | xargs basename) node.kubernetes.io/out-of-service-", "untainted")
	term.run("kubectl annotate vspherevms -n prod --all cluster.x-k8s.io/paused-")
}

// detect needs no control plane binaries, so it is not given any.
func (term *terminal) detect(arguments string) detect.Report {
	term.t.Helper()
	return decode[detect.Report](term.t, term.run("KUBEBUILDER_ASSETS=/absent vrepro detect -o json --fail-on never "+arguments))
}

func (in incident) mustBeFound(term *terminal, arguments string) {
	term.t.Helper()
	report := term.detect(arguments)
	for _, name := range detect.Names() {
		if verdict := report.Verdict(name); name == in.name && verdict != detect.Found || name != in.name && (verdict == detect.Found || verdict == detect.Suspected) {
			term.t.Errorf("%s is %s:\n%s", name, verdict, term.try("vrepro detect "+arguments))
		}
	}
}

func (in incident) detectEverywhere(term *terminal) {
	in.mustBeFound(term, site)
	term.exits(1, "vrepro detect"+site, in.name)
	term.run("vrepro collect --out bundle.tar.gz" + site)
	in.mustBeFound(term, "bundle.tar.gz")
	term.run("vrepro collect --print-script >collect.sh && mkdir scripted && cd scripted && sh ../collect.sh ../lab/management.kubeconfig ../lab/workload.kubeconfig")
	in.mustBeFound(term, "scripted")
	for _, version := range []string{"v1beta1", "v1beta2"} {
		in.dump(term, version)
		in.mustBeFound(term, version)
	}
	in.mustNeverClearWithLess(term)
}

func managementKinds(version string) string {
	kinds := "pods,deployments,vsphereclusters.infrastructure.cluster.x-k8s.io,vspherevms,vm,virtualmachineimages,tkc"
	for _, kind := range []string{"clusters.%s.", "machines.%s.", "machinesets.%s.", "machinedeployments.%s.", "machinehealthchecks.%s.",
		"kubeadmcontrolplanes.%s.controlplane.", "kubeadmconfigtemplates.%s.bootstrap."} {
		kinds += "," + fmt.Sprintf(kind, version) + "cluster.x-k8s.io"
	}
	return kinds
}

const workloadKinds = "nodes,pods,persistentvolumes,volumeattachments"

// dump saves what a customer would type, under the names that they might choose.
func (in incident) dump(term *terminal, version string) {
	script := fmt.Sprintf(`mkdir %s && cd %[1]s && kubectl --context management get %s -A -o yaml >one.yaml &&
		kubectl --context workload get %s -A -o yaml >two.yaml && govc vm.info -json '*' >vms.json`, version, managementKinds(version), workloadKinds)
	for i, log := range in.logs {
		where := strings.Fields(log)
		script += fmt.Sprintf(" && kubectl --context %s logs -n %s %s >output%d.txt", where[0], where[1], where[2], i)
	}
	term.run(script)
}

// mustNeverClearWithLess leaves each kind, and each other file, out of the evidence in turn.
func (in incident) mustNeverClearWithLess(term *terminal) {
	t := term.t
	check := func(without string) {
		less, err := evidence.Read(t.Context(), []string{term.path("v1beta2")}, evidence.ReadOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if detect.Run(less).Verdict(in.name) == detect.Clear {
			t.Errorf("without %s the verdict is clear:\n%s", without, term.try("vrepro detect v1beta2"))
		}
	}
	type list struct {
		APIVersion string           `json:"apiVersion"`
		Kind       string           `json:"kind"`
		Items      []map[string]any `json:"items"`
	}
	entries, _ := os.ReadDir(term.path("v1beta2"))
	for _, entry := range entries {
		file := "v1beta2/" + entry.Name()
		whole := term.read(file)
		var all list
		if strings.HasSuffix(file, ".yaml") {
			if err := yaml.Unmarshal([]byte(whole), &all); err != nil {
				t.Fatal(err)
			}
		}
		var kinds []any
		for _, item := range all.Items {
			if !slices.Contains(kinds, item["kind"]) {
				kinds = append(kinds, item["kind"])
			}
		}
		for _, kind := range kinds {
			less := all
			less.Items = slices.DeleteFunc(slices.Clone(all.Items), func(item map[string]any) bool { return item["kind"] == kind })
			content, _ := json.Marshal(less)
			term.write(file, string(content))
			check(fmt.Sprint(kind, " in ", file))
		}
		if err := os.Remove(term.path(file)); err != nil {
			t.Fatal(err)
		}
		check(file)
		term.write(file, whole)
	}
}

// whileTimePasses runs a command that waits for the lab, whose clock it keeps moving.
func (term *terminal) whileTimePasses(script string) {
	term.t.Helper()
	command := term.background(script, "waiting")
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	for range 100 {
		select {
		case err := <-ended:
			if err != nil {
				term.t.Fatalf("$ %s\n%v\n%s", script, err, term.read("waiting"))
			}
			return
		case <-time.After(2 * time.Second):
			term.run("vrepro advance 8m")
		}
	}
	term.t.Fatalf("$ %s\ndoes not end:\n%s", script, term.read("waiting"))
}

func (in incident) cure(term *terminal, script string) {
	term.t.Helper()
	term.whileTimePasses(script)
	if in.byHand != nil {
		in.byHand(term)
	}
	term.curedAfter("15m")
}

func (in incident) fix() string { return "vrepro fix " + in.name + in.fixFlags + site }

func (in incident) apply(term *terminal) {
	term.run(in.fix(), "kubectl|govc")
	term.exits(1, in.fix()+" --apply </dev/null")
	term.exits(1, "vrepro status", in.name+" is found")
	in.cure(term, in.fix()+" --apply --yes")
	term.exits(1, in.fix()+" --apply --yes", "clear")
}

func (in incident) applyInPieces(term *terminal) {
	term.run("vrepro reset")
	plan := decode[struct{ Steps []struct{} }](term.t, term.run(in.fix()+" -o json"))
	for step := 1; step < len(plan.Steps); step++ {
		term.killAfterStep(in.fix()+" --apply --yes", step)
		term.run("vrepro advance 1m")
	}
	in.cure(term, in.fix()+" --apply --yes")
	if in.name == "dual-mounts" {
		term.run("kubectl get cluster -n finance -o jsonpath='{.items[0].spec.topology.controlPlane}'; echo; kubectl get mhc -n finance -o name | wc -l", `^\{"replicas":3\}$`, "^ *2$")
	}
}

func (in incident) applyIntoAClosedPipe(term *terminal) {
	term.run("vrepro reset")
	term.write("piped.sh", "exec 3> >(true); wait $!\n"+in.fix()+" --apply --yes >&3 2>&3\ntest $? = 125")
	in.cure(term, "bash piped.sh")
}

func (in incident) followRunbook(term *terminal) {
	term.run("vrepro reset && vrepro collect --out again.tar.gz" + site)
	term.run("KUBECONFIG= GOVC_URL= vrepro fix " + in.name + in.fixFlags + " --from again.tar.gz >runbook.sh")
	in.cure(term, "sh runbook.sh")
}
