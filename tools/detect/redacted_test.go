package detect_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/internal/redact"
	"github.com/vrepro/vrepro/tools/internal/testsite"
)

const configWithSecrets = `apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfig
metadata: {namespace: a, name: c, labels: {tier: web, db-password: hunter2}, annotations: {a.example/hint: plain, a.example/token: hunter2}}
spec:
  files: [{path: /a, content: hunter2}]
  preKubeadmCommands: [echo hunter2, machineadm apply hunter2]
  postKubeadmCommands: [echo hunter2]
  proxy: https://me:hunter2@proxy.example
  gone: REDACTED
  own: {colour: red, size: 3, parts: [{kind: x}], twin: {a: {b: c}}, other: {a: {b: c}}}
status: {conditions: [{type: Ready, status: "False", message: REDACTED}, {type: Other, status: "False", message: "password=hunter2 is old"}]}
`

func verdictOn(t *testing.T, expression string, declare bool) detect.Verdict {
	t.Helper()
	own := parseRules(t, fmt.Sprintf("let: {mine: self.spec.own}\nrules: [{each: kubeadmconfigs, when: %q, summary: $(self.spec) $(self.metadata)}]", expression))
	files := map[string]string{"all.yaml": "$ kubectl get kubeadmconfigs -A -o yaml\napiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(configWithSecrets, "\n", "\n  ")}
	e := readFiles(t, files)
	if declare {
		e = readFiles(t, files, own)
	}
	report := detect.Run(e, own)
	if printed, _ := json.Marshal(report); strings.Contains(string(printed), "hunter2") || resultsOf(report, "own")[0].Error != "" {
		t.Errorf("%s: got %+v", expression, resultsOf(report, "own"))
	}
	return report.Verdict("own")
}

func TestARedactedValueIsUnknownToARule(t *testing.T) {
	for want, expressions := range map[detect.Verdict][]string{
		detect.Unknown: {
			`self.spec.files[0].content == 'REDACTED'`, `self.spec.files[0].content != 'a'`, `self.spec.files[0].content.size() > 99`,
			`self.spec.files.exists(f, f.content.contains('a'))`, `self.spec.files.all(f, f.?content.orValue('').matches('^R'))`,
			`'a' in self.spec.postKubeadmCommands`, `self.spec.postKubeadmCommands == ['a']`, `self.spec.postKubeadmCommands.join(' ') == 'a'`,
			`self.spec.files == [{'path': '/a', 'content': 'a'}]`, `sets.contains(self.spec.postKubeadmCommands, ['a'])`,
			`self.spec.preKubeadmCommands.exists(c, c.contains('echo'))`, `self.spec.proxy.contains('hunter')`, `self.spec.proxy + 'a' == 'a'`,
			`has(self.spec.gone.below)`, `self.spec.gone.exists(x, true)`, `self.spec.gone in ['a', 'b']`, `self.spec.gone`, `!self.spec.gone`,
			`self.spec.gone ? true : false`, `self.spec.gone > 1`, `cel.bind(x, self.spec.gone, x == 'a')`, `self.spec.?gone.?below.orValue('') == ''`,
			`self.label('db-password') == 'a'`, `self.annotation('a.example/token') == ''`, `self.selectedBy({'matchLabels': {'db-password': 'a'}})`,
			`kubeadmconfigs.where('spec.gone', 'a').size() > 0`, `kubeadmconfigs.where('spec.gone.below', 'a').size() > 0`,
			`self.spec['go' + 'ne'] == 'a'`, `self.metadata.labels[self.spec.gone] == 'a'`, `self.says('absent')`, `self.condition('Ready').message.contains('a')`,
		},
		detect.Found: {
			`has(self.spec.files[0].content) && self.spec.?gone.hasValue() && 'gone' in self.spec`, `self.spec.postKubeadmCommands.size() == 1`,
			`self.spec.preKubeadmCommands.exists(c, c.contains('machineadm'))`, `self.spec.proxy.contains('proxy.example')`,
			`!collected(self.spec.gone)`, `self.spec.gone == 'a' || self.label('tier') == 'web'`, `self.says('is old')`,
		},
		detect.Clear: {`self.spec.preKubeadmCommands[0].contains('machineadm')`, `self.spec.gone == 'a' && self.deleting()`},
	} {
		for _, expression := range expressions {
			if got := verdictOn(t, expression, true); got != want {
				t.Errorf("%s: got %s, want %s", expression, got, want)
			}
		}
	}
}

func TestARuleDeclaresTheFieldsThatItReads(t *testing.T) {
	for _, expression := range []string{
		`self.spec.own.colour == 'red'`, `mine.size == 3`, `self.?spec.own.?colour.orValue('') == 'red'`, `self['spec']['own']['colour'] == 'red'`,
		`self.annotation('a.example/hint') == 'plain'`, `self.metadata.annotations.exists(k, self.metadata.annotations[k] == 'plain')`,
		`mine.parts.filter(p, true).map(p, p.kind)[0] == 'x'`, `mine.twin == mine.other`, `has(self.spec.own.colour)`,
		`kubeadmconfigs.where('spec.own.colour', 'red').size() > 0`, `(objects('management', 'kubeadmconfigs') + []).named('c')[0].spec.own.size > 2`,
		`cel.bind(x, self.deleting() ? self.spec : self.spec.own, x.colour.upperAscii() == 'RED')`, `mine.parts.sortBy(p, 1)[0].kind == 'x'`,
		`mine[?self.label('none') + 'colour'].orValue('') == 'red'`, `has(mine.parts[mine.size - 3].kind) && mine.parts[0 + 0].kind == 'x'`,
		`self.spec.?own.optMap(o, o.colour).orValue('') == 'red'`,
	} {
		if with, without := verdictOn(t, expression, true), verdictOn(t, expression, false); with != detect.Found || without != detect.Unknown {
			t.Errorf("%s: got %s, and %s on evidence that was gathered without the rule", expression, with, without)
		}
	}
}

// A bundle is collected without the built-in rules files, so the list must have all that they read.
func TestBuiltInRulesReadOnlyListedFields(t *testing.T) {
	paths, err := filepath.Glob("../../scenarios/incidents/*/detector.yaml")
	testsite.Must(t, err)
	all, err := detect.LoadRules(paths...)
	testsite.Must(t, err)
	fields := detect.ExtrasFor(all...).Fields
	if len(fields) == 0 {
		t.Fatal("they read no field")
	}
	// Of these the redactor leaves only the part that a rule needs.
	reduced := map[string][2]string{"preKubeadmCommands": {`"machineadm apply"`, "machineadm"}, "content": {`"mountPath: /a"`, "mountPath: /a"}}
	for _, field := range fields {
		path := strings.Fields(strings.TrimSuffix(field, " **"))
		leaves := func(leaf, part string) bool {
			manifest := `{"` + strings.Join(path[1:], `":{"`) + `":` + leaf + strings.Repeat("}", len(path)-1)
			var decoded map[string]any
			testsite.Must(t, json.Unmarshal([]byte(manifest), &decoded))
			redact.Fields{}.Object(path[0], decoded)
			got, err := json.Marshal(decoded)
			return err == nil && strings.Contains(string(got), cmp.Or(part, manifest))
		}
		switch last := path[len(path)-1]; {
		case reduced[last][0] != "" && leaves(reduced[last][0], reduced[last][1]):
		case leaves(`"1"`, "") || leaves(`{"a":true}`, ""):
		case slices.Contains([]string{"paused", "ready", "provisioned", "controlPlaneInitialized"}, last) && leaves("true", ""):
		default:
			t.Errorf("%s is not kept", field)
		}
	}
}

func TestARedactedValueIsUnknownToTheBuiltInDetectors(t *testing.T) {
	const (
		plane = `{apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlane, metadata: {namespace: a, name: b},
  spec: {kubeadmConfigSpec: {mounts: [[/dev/sdb1, /data]], preKubeadmCommands: [%s]}}}`
		volume = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: v}, spec: {vsphereVolume: {volumePath: "%s"}}}`
		vm     = `{apiVersion: vmoperator.vmware.com/v1alpha1, kind: VirtualMachine, metadata: {namespace: a, name: b}, spec: {imageName: %s}}
- {apiVersion: vmoperator.vmware.com/v1alpha1, kind: VirtualMachineImage, metadata: {name: photon}}`
	)
	for _, test := range []struct{ detector, kinds, objects, plain string }{
		{"dual-mounts", "kcp,machines", plane, "hostname"},
		{"image-deletion", "vm,vmi,machines", vm, "photon"},
		{"shutdown-node-detach", "pv,nodes", volume, "[ds] a.vmdk"},
	} {
		for value, want := range map[string]detect.Verdict{test.plain: detect.Clear, redact.Mark: detect.Unknown} {
			report := detect.Run(readFiles(t, map[string]string{
				"all.yaml": dump(test.kinds, fmt.Sprintf(test.objects, value)),
				"vms.json": `{"virtualMachines": [` + govcVM("a", "1", "poweredOn") + "," + govcVM("b", "2", "poweredOn") + "]}",
			}))
			if got := report.Verdict(test.detector); got != want || len(report.Risks) > 0 {
				t.Errorf("%s with %s: got %+v and the risks %v, want %s", test.detector, value, resultsOf(report, test.detector), report.Risks, want)
			}
		}
	}
	// Earlier releases wrote every other command so.
	stored := map[string]string{"management/objects/kubeadmcontrolplanes.controlplane.cluster.x-k8s.io.json": dump("kcp", fmt.Sprintf(plane, redact.Mark))}
	if got := detect.Run(readFiles(t, stored)).Verdict("dual-mounts"); got != detect.Clear {
		t.Errorf("an earlier bundle is %s", got)
	}
}
