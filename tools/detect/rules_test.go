package detect_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/evidence"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
	"github.com/vrepro/vrepro/tools/internal/testsite"
)

const rulesHead = "formatVersion: 1\nname: own\ncause: It broke.\nworkaround: Mend it.\n"

func parseRules(t *testing.T, body string) *detect.Rules {
	t.Helper()
	own, err := detect.ParseRules("own.yaml", []byte(rulesHead+body))
	testsite.Must(t, err)
	return own
}

// twoClusters has a Machine of each API generation, and the Nodes of one of the clusters.
func twoClusters() map[string]string {
	return map[string]string{
		"management/all.yaml": `$ kubectl get clusters,machines,events,vspheremachines -A -o yaml
apiVersion: v1
kind: List
items:
- {apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {namespace: a, name: old}, spec: {paused: true}}
- {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {namespace: a, name: new}}
- apiVersion: cluster.x-k8s.io/v1beta1
  kind: Machine
  metadata: {namespace: a, name: old-1, labels: {cluster.x-k8s.io/cluster-name: old}, creationTimestamp: "2025-01-01T09:00:00Z", deletionTimestamp: "2025-01-01T10:00:00Z"}
  spec: {providerID: "vsphere://1", users: [{passwd: hunter2}]}
  status:
    failureMessage: gone
    v1beta2: {conditions: [{type: Deleting, status: "True", reason: DrainingNode, message: a budget refuses, lastTransitionTime: "2025-01-01T11:00:00Z"}]}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata: {namespace: a, name: new-1, labels: {cluster.x-k8s.io/cluster-name: new}, creationTimestamp: "2025-01-01T11:59:00Z"}
  status: {deprecated: {v1beta1: {failureMessage: gone, conditions: [{type: Ready, status: "False", message: a budget refuses}]}}}
- {apiVersion: machine.openshift.io/v1beta1, kind: Machine, metadata: {namespace: a, name: foreign}}
- {apiVersion: v1, kind: Event, metadata: {namespace: a, name: e}, reason: Failed, message: no luck, involvedObject: {kind: Machine, namespace: a, name: old-1}}
- {apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {namespace: b, name: serving}, status: {notAfter: "2025-01-01T08:00:00Z"}}
`,
		"management/capv.log":           "E0101 11:58:00.000000 1 session.go:1] login failed password=hunter2\nI0101 11:59:00.000000 1 session.go:1] waiting\n",
		"management/cert-manager-1.log": "E0101 11:58:00.000000 1 sync.go:1] cannot renew\n",
		"workload/nodes.yaml": `apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Node, metadata: {name: old-1, labels: {zone: x}}, spec: {providerID: "vsphere://1"}}
`,
		// One object shows nothing about the others of its kind.
		"workload/one.yaml": "apiVersion: v1\nkind: Pod\nmetadata: {namespace: shop, name: db}\nspec: {nodeName: old-1, priority: 2}\n",
	}
}

func readFiles(t *testing.T, files map[string]string, own ...*detect.Rules) *evidence.Evidence {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		testsite.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		testsite.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	e, err := evidence.Read(t.Context(), []string{dir}, evidence.ReadOptions{Now: time.Date(2025, 1, 1, 12, 0, 0, 0, time.UTC), Extras: detect.ExtrasFor(own...)})
	testsite.Must(t, err)
	return e
}

func resultsOf(report detect.Report, detector string) []detect.Result {
	return slices.DeleteFunc(slices.Clone(report.Results), func(r detect.Result) bool { return r.Detector != detector })
}

func verdictsOf(results []detect.Result) string {
	var verdicts []string
	for _, result := range results {
		verdicts = append(verdicts, strings.TrimSpace(string(result.Verdict)+" "+result.Cluster))
	}
	return strings.Join(verdicts, ", ")
}

func TestExpressionsAreTrueFalseOrUnknown(t *testing.T) {
	const declared = "kinds: {certificates: Certificate.cert-manager.io}\nlogs: {certs: cert-manager}\n" +
		"let: {pods2: \"workload.pods.filter(p, p.spec.priority == 2)\", mine: self.name()}\n"
	const yes, no, unknown = "found a/old", "clear", "unknown"
	e := readFiles(t, twoClusters(), parseRules(t, declared+"rules: [{each: site, when: 'true', summary: s}]"))
	for expression, want := range map[string]string{
		`machines.map(m, m.name()) == ['old-1'] && objects('management', 'machines').size() == 2 && cluster == 'a/old'`:             yes,
		`self.deleting() && self.deletingFor() == duration('2h') && self.age() == duration('3h') && mine == 'old-1'`:                yes,
		`self.because('DrainingNode').type == 'Deleting' && since(self.condition('Deleting').lastTransitionTime) == duration('1h')`: yes,
		`objects('management', 'machines').all(m, m.says('budget') && m.failure() == 'gone' && m.conditions().size() == 1)`:         yes,
		`self.condition('Absent').status == '' && since('') == duration('0s') && self.label('absent') == ''`:                        yes,
		`self.paused() && !objects('management', 'machines').named('a', 'new-1')[0].paused()`:                                       yes,
		`self.events()[0].message == 'no luck' && self.kind == 'Machine' && self.namespace() == 'a' && self in machines`:            yes,
		`!collected(self.spec.users[0].passwd) && !log('capv').exists(l, l.text.contains('hunter2'))`:                               yes,
		`log('capv', 'login').all(l, l.error && l.component == 'capv' && since(l.at) == duration('2m'))`:                            yes,
		`log('certs', 'renew').size() == 1 && logs.exists(l, l.text == 'waiting')`:                                                  yes,
		`certificates.exists(c, since(c.status.notAfter) > duration('0s'))`:                                                         yes,
		`workload.nodes.named(self.name())[0].selectedBy({'matchLabels': {'zone': 'x'}})`:                                           yes,
		`workload.nodes[0].selectedBy({'matchLabels': {'zone': 'y'}})`:                                                              no,
		`vspheremachines.size() > 0`:                    no,
		`workload.nodes.exists(n, n.name() == 'other')`: no,

		`workload.pods.exists(p, p.name() == 'db')`:                                                                     yes,
		`!workload.pods.all(p, has(p.spec.absent))`:                                                                     yes,
		`pods2.size() > 0 && size(pods2) >= 1`:                                                                          yes,
		`workload.pods.named('db')[0].spec.priority == 2`:                                                               yes,
		`!collected(workload.pods) && collected(machines)`:                                                              yes,
		`!collected(vcenter.sessions) || vcenter.sessions > 9`:                                                          yes,
		`workload.pods.where('spec.nodeName', self.name()).size() > 0 && machines.where('spec.absent', '').size() == 1`: yes,
		`workload.pods.where('spec.nodeName', 'other').size() > 0`:                                                      unknown,
		`(machines + pods2 + workload.nodes).exists(o, o.name() == 'db')`:                                               yes,
		`pods2.size() == 0`:                                    no,
		`vcenter.vms.size() > 0 && !self.deleting()`:           no,
		`workload.pods.exists(p, p.name() == 'other')`:         unknown,
		`workload.pods.exists(p, has(p.spec.absent))`:          unknown,
		`workload.pods.all(p, p.name() == 'db')`:               unknown,
		`workload.pods.exists_one(p, p.name() == 'db')`:        unknown,
		`workload.pods.named('other').size() == 0`:             unknown,
		`pods2.size() == 1`:                                    unknown,
		`pods2.size() > 1`:                                     unknown,
		`'other' in workload.pods.map(p, p.name())`:            unknown,
		`(pods2 + machines).exists(p, p.name() == 'other')`:    unknown,
		`cel.bind(x, pods2, x.exists(p, p.name() == 'other'))`: unknown,
		`(self.deleting() ? pods2 : []).size() > 1`:            unknown,
		`[pods2].exists(l, l.size() > 1)`:                      unknown,
		`!vcenter.vms.exists(vm, vm.name == self.name())`:      unknown,
		`vcenter.thumbprint != 'AA'`:                           unknown,
		`log('capi').size() > 0`:                               unknown,
		`logs.exists(l, l.text == 'absent')`:                   unknown,
	} {
		own := parseRules(t, fmt.Sprintf("%srules: [{each: machines, when: %q, summary: s}]", declared, "self.name() == 'old-1' && ("+expression+")"))
		results := resultsOf(detect.Run(e, own), "own")
		if got := verdictsOf(results[:1]); got != want || want == unknown && (len(results[0].Missing) == 0 || results[0].Next == "") {
			t.Errorf("%s: got %+v, want %s", expression, results, want)
		}
	}
}

func TestRulesGiveEachVerdict(t *testing.T) {
	e := readFiles(t, twoClusters())
	for body, want := range map[string]string{
		`rules: [{each: machines, when: "self.says('budget')", summary: s}]`:                                                                      "found a/new, found a/old",
		`rules: [{each: machines, when: "self.says('budget')", confirm: "workload.nodes.size() > 0", summary: s}]`:                                "suspected a/new, found a/old",
		`rules: [{each: machines, when: "self.says('budget')", confirm: "workload.nodes.size() > 1", summary: s}]`:                                "suspected a/new",
		`rules: [{each: workload.nodes, when: "self.deleting()", summary: s}]`:                                                                    "unknown, clear",
		`rules: [{each: cluster, when: "machines.exists(m, m.deleting())", verdict: suspected, summary: s}]`:                                      "suspected a/old",
		`rules: [{each: "log('capv', 'login')", when: "self.error", summary: s}]`:                                                                 "found",
		`rules: [{each: site, when: "machines.size() == 2", summary: s}]`:                                                                         "found",
		"needs: [vcenter.vms]\nrules: [{each: machines, when: 'false', summary: s}]":                                                              "unknown",
		"needs: [\"log('capv')\"]\nrules: [{each: site, when: \"logs.exists(l, l.text == '')\", summary: s}]":                                     "clear",
		`rules: [{each: machines, when: "self.deleting()", verdict: risk, summary: s}]`:                                                           "clear",
		`rules: [{each: machines, when: "self.deleting()", verdict: unknown, summary: s}, {each: machines, when: "self.deleting()", summary: s}]`: "unknown a/old, clear",
	} {
		if got := verdictsOf(resultsOf(detect.Run(e, parseRules(t, body)), "own")); got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}

func TestAFindingHasItsGroundsAndExplainsItsObjects(t *testing.T) {
	e := readFiles(t, twoClusters())
	own := parseRules(t, `versions: {affected: v1}
rules:
  - each: machines
    when: self.deleting()
    summary: $(self) has drained for $(self.deletingFor()) (with $(workload.pods.map(p, p.name() + ')'))), at $$(1).
    objects: [self, workload.nodes]
    evidence:
      - of: self.because('DrainingNode')
      - of: self.condition('Absent')
      - of: vcenter.tasks
      - of: log('capv', 'login')
      - of: workload.nodes
        text: is in $(it.label('zone'))
`)
	isOld := func(s detect.Stuck) bool { return s.Object == "Machine a/old-1" }
	report := detect.Run(e, own)
	if slices.ContainsFunc(report.Unexplained, isOld) {
		t.Errorf("got %+v", report.Unexplained)
	}
	result := resultsOf(report, "own")[0]
	got := []string{result.Summary, strings.Join(result.Objects, ", "), result.Next, result.Cause, result.Versions.Affected}
	for _, quote := range result.Evidence {
		got = append(got, fmt.Sprintf("%s:%d %s", filepath.Base(quote.File), quote.Line, quote.Text))
	}
	want := []string{"old-1 has drained for 2h00m (with db)), at $(1).", "Machine a/old-1, Node old-1", "Mend it.", "It broke.", "v1",
		"all.yaml:7 Deleting=True (DrainingNode): a budget refuses", "capv.log:1 login failed password=REDACTED", "nodes.yaml:4 is in x"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAnErrorInARuleIsNeverClear(t *testing.T) {
	e := readFiles(t, twoClusters())
	for expression, want := range map[string]string{
		`self.status.absent == 1`:           "own.yaml:5: no such key: absent",
		`self.metadata.name`:                "not true or false",
		`self.spec.name() == ''`:            "not a Kubernetes object",
		`since(self.kind) > duration('1s')`: "since() takes a time",
		`cel.bind(s, lists.range(9000).map(i, 'abcdefgh').join(), lists.range(9000).exists(i, s + s == ''))`: "steps",
		`cel.bind(a, lists.range(900000), (a + a + a).size() == 0)`:                                          "more than 1048576 items",
	} {
		results := resultsOf(detect.Run(e, parseRules(t, fmt.Sprintf("rules: [{each: machines, when: %q, summary: s}]", "self.deleting() ? "+expression+" : dyn(false)"))), "own")
		if verdictsOf(results) != "unknown" || !strings.Contains(results[0].Error, want) {
			t.Errorf("%s: got %+v, want an error with %q", expression, results, want)
		}
	}
}

func TestADumpThatEndsWithTheFirstSignsIsNotClear(t *testing.T) {
	own := parseRules(t, `rules: [{each: machines, when: "self.deletingFor() > duration('150m')", summary: s}]`)
	for lowerBound, want := range map[bool]string{false: "clear", true: "unknown a/old, clear"} {
		e := readFiles(t, twoClusters())
		(*snapshot.Sealed)(e).Open().NowIsLowerBound = lowerBound
		if got := verdictsOf(resultsOf(detect.Run(e, own), "own")); got != want {
			t.Errorf("now is a lower bound: %t: got %s, want %s", lowerBound, got, want)
		}
	}
}

func TestTheReferencesExamplesAreValid(t *testing.T) {
	page, err := os.ReadFile("../../docs/rules.md")
	testsite.Must(t, err)
	blocks := strings.Split(string(page), "```yaml\n")[1:]
	if len(blocks) < 3 {
		t.Fatalf("got %d examples", len(blocks))
	}
	for _, block := range blocks {
		if block, _, _ = strings.Cut(block, "```"); !strings.HasPrefix(block, "formatVersion") {
			block = rulesHead + block
		}
		if _, err := detect.ParseRules("docs/rules.md", []byte(block)); err != nil {
			t.Errorf("%v, in\n%s", err, block)
		}
	}
}

func TestPastedTextRaisesARulesIncident(t *testing.T) {
	own := parseRules(t, `rules: [{each: machines, when: "false", summary: s}]
pasted: [{phrases: [cannot renew, the lease], atLeast: 2, unless: [renewed after all], summary: It shows.}]`)
	const sign = "> We see \"Cannot re\n> new\" of the lease\n\n"
	for text, want := range map[string]string{sign + sign: "suspected", sign: "unknown", sign + sign + "renewed after all": "unknown"} {
		if got := verdictsOf(resultsOf(detect.Run(readFiles(t, map[string]string{"ticket": text}), own), "own")); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
	files := twoClusters()
	files["ticket"] = sign + sign
	if got := detect.Run(readFiles(t, files), own).Verdict("own"); got != detect.Clear {
		t.Errorf("the text overrides the objects: got %s", got)
	}
}

func TestOwnRulesReplaceABuiltIn(t *testing.T) {
	own, err := detect.ParseRules("f", []byte(strings.Replace(rulesHead, "own", "dual-mounts", 1)+"rules: [{each: site, when: 'true', summary: s}]"))
	testsite.Must(t, err)
	results := resultsOf(detect.Run(readFiles(t, twoClusters()), own), "dual-mounts")
	if verdictsOf(results) != "found" || results[0].Next != "Mend it." || !slices.Equal(detect.Names(own), detect.Names()) {
		t.Errorf("got %+v", results)
	}
}

func TestAFixBesideTheDetectorIsTheNextStep(t *testing.T) {
	path := filepath.Join(t.TempDir(), "detector.yaml")
	body := "fix: {flags: --choose hook=KEY, note: KEY is a hook.}\nrules: [{each: machines, when: self.deleting(), summary: s}]"
	testsite.Must(t, os.WriteFile(path, []byte(rulesHead+body), 0o600))
	for _, want := range [][2]string{{"Mend it.", ""}, {"vrepro fix own --cluster a/old --choose hook=KEY", "KEY is a hook."}} {
		own, err := detect.LoadRules(path)
		testsite.Must(t, err)
		if got := resultsOf(detect.Run(readFiles(t, twoClusters()), own...), "own")[0]; got.Next != want[0] || got.NextNote != want[1] {
			t.Errorf("got %+v, want %q", got, want)
		}
		testsite.Must(t, os.WriteFile(filepath.Join(filepath.Dir(path), "fix.yaml"), nil, 0o600))
	}
}

func TestMistakesAreRefusedWithTheirLine(t *testing.T) {
	rule := func(fields string) string {
		return rulesHead + "rules:\n  - each: machines\n    summary: s\n    " + fields + "\n"
	}
	for content, want := range map[string]string{
		"":                                  "f:1: the file is empty",
		"name: a":                           `f:1: this is not a rules file`,
		"formatVersion: 2":                  `f:1: this release of vrepro reads formatVersion 1`,
		"formatVersion: 1\narms: []":        `f:2: this is a scenario`,
		rulesHead:                           `f:1: the file needs the field "rules"`,
		rulesHead + "rules: []":             `f:5: a detector needs at least one rule`,
		rulesHead + "name: b":               `f:5: "name" is already set on line 2`,
		rulesHead + "---\na: b":             `f:6: a second YAML document`,
		rulesHead + "let: &a {<<: *a}":      "its aliases expand too far",
		strings.Repeat("#", 2<<20):          "larger than 1 MiB",
		"$ cat own.yaml\n---\n" + rulesHead: `f:3: a second YAML document`,
		rule("when: true") + "let: {a: self}\nneeds: a":                               `f:10: a uses self`,
		rule("when: true") + "signs: {a: [long enough, short]}":                       `f:9: a phrase that begins a search needs eight`,
		rule("when: true") + "signs: {a: [[[long enough, short], b]]}":                `f:9: a phrase that begins a search needs eight`,
		rule("when: true") + "signs: {a: [[long enough, []]]}":                        `f:9: the wordings of these phrases make 0 combinations`,
		rule("when: true") + "pasted: {when: true, phrases: long enough, summary: s}": `f:9: an item of pasted has either`,
		rule("when: true") + "pasted: {phrases: long enough, until: '(', summary: s}": `f:9: error parsing regexp`,
		rule("when: true") + "pasted: {phrases: long enough, repeats: 0, summary: s}": `repeats must be a whole number above zero`,
		rule("wen: true"):               `f:8: unknown field "wen"; did you mean "when"?`,
		rule("when:"):                   `f:8: when must be text, not empty`,
		rule("when: a ? b : c"):         `f:8: not valid YAML`,
		rule("when: ! self.deleting()"): `f:8: YAML takes a leading ! for a tag`,
		rule("when: !draining"):         `f:8: YAML takes a leading ! for a tag`,
		rule("when: self.name()"):       `f:8: CEL: "self.name()" is of type string`,
		rule("when: self.nam() == ''"):  `f:8: unknown CEL function "nam"; did you mean "name"?`,
		rule("when: >-\n      true &&\n      workload.node.size() > 0"): `f:10: unknown CEL variable "workload.node"; did you mean "workload.nodes"?`,
		rule("when: vcenter.vms.exists(v, v.powerdOn)"):                 `did you mean "poweredOn"?`,
		rule("when: log('capw').size() > 0"):                            `f:8: unknown log "capw"`,
		rule("when: self.age() > duration('1 day')"):                    `f:8: CEL: invalid duration`,
		rule("when: true\n    verdict: clear"):                          `f:9: unknown verdict "clear"`,
		rule("when: true\n    workaround: see $(self"):                  `f:9: a $( is not closed`,
		rule("when: true") + "needs: [machine]":                         `f:9: unknown evidence "machine"; did you mean "machines"?`,
		rule("when: true") + "let: {pods: '1'}":                         `f:9: "pods" is already a variable`,
		rule("when: true") + "kinds: {s: Secret}":                       `f:9: Secrets are never read`,
		rule("when: true") + "pasted: [{phrases: [short], summary: s}]": `f:9: a phrase that begins a search needs eight`,
	} {
		if _, err := detect.ParseRules("f", []byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.300s: got %v, want %s", content, err, want)
		}
	}
}

func TestRulesFilesAreReadAsPeopleSaveThem(t *testing.T) {
	content := rulesHead + "rules:\n  - each: site\n    when: >-\n      true\n    summary: s\n"
	wide := "\xff\xfe" + strings.Join(strings.Split(content, ""), "\x00") + "\x00"
	for _, saved := range []string{strings.ReplaceAll(content, "\n", "\r\n"), "\ufeff" + content, wide} {
		path := filepath.Join(t.TempDir(), "own")
		testsite.Must(t, os.WriteFile(path, []byte(saved), 0o600))
		if own, err := detect.LoadRules(path); err != nil || own[0].Name() != "own" || !detect.IsRulesFile(path) {
			t.Errorf("%q: got %v", saved, err)
		}
	}
}

func TestBuiltInRulesAreValid(t *testing.T) {
	paths, err := filepath.Glob("../../scenarios/incidents/*/detector.yaml")
	testsite.Must(t, err)
	all, err := detect.LoadRules(paths...)
	testsite.Must(t, err)
	for i, r := range all {
		_, noFix := os.Stat(filepath.Join(filepath.Dir(paths[i]), "fix.yaml"))
		if r.Name() != filepath.Base(filepath.Dir(paths[i])) || !slices.Contains(detect.Names(), r.Name()) || (detect.Workaround(r.Name()) == "") != (noFix == nil) {
			t.Errorf("%s has the detector %s", paths[i], r.Name())
		}
	}
	// Only the usual evidence is collected for them.
	if extras := detect.ExtrasFor(all...); len(extras.Kinds)+len(extras.Logs) > 0 {
		t.Errorf("built-in rules declare %+v", extras)
	}
}
