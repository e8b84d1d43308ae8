package scenarios

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

const explainedWorld = `
- create:
    object: {apiVersion: v1, kind: Secret, metadata: {name: pin, namespace: b}, stringData: {pin: "4711"}}
- create:
    in: workload
    object: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: default},
             spec: {storageClassName: absent, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
- create:
    in: workload
    object: {apiVersion: batch/v1, kind: Job, metadata: {name: once, namespace: default},
             spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: c}]}}}}
- remember: {pin: "secrets.named('pin')[0].data.pin"}
- scale: {pool: md, by: 1}
- expect: {within: 20m, that: {it has grown: healthy && machines.size() == 3}}`

func TestExpressionsExplainThemselves(t *testing.T) {
	t.Parallel()
	session, err := mustParse(t, small, nil).Open(t.Context(), sharedPool(t), "control", RunOptions{Seed: 3})
	if err != nil {
		t.Fatal(err)
	}
	defer session.World.Close()
	inject := func(steps string) Injection {
		t.Helper()
		done, err := session.Inject(t.Context(), "steps", []byte(steps), false)
		if err != nil {
			t.Fatal(err)
		}
		return done
	}
	if failure := inject(explainedWorld).Failure; failure != nil {
		t.Fatal(failure)
	}
	check := func(expression, got, want string) {
		t.Helper()
		t.Logf("%s\n%s", expression, got)
		// NDcxMQ is the PIN in base64.
		if !regexp.MustCompile(want).MatchString(got) || strings.Contains(strings.ToLower(got), "ndcxmq") || strings.Count(got, "\n") > 15 {
			t.Errorf("%s: want a short text without the PIN that matches\n%s", expression, want)
		}
	}

	for claim, want := range map[string]string{
		"healthy && machines.size() == 4":                                `^machines.size\(\) == 4 is false\n  machines.size\(\) = 3(\n    a-.*Running){3}$`,
		"has(machines[0].status.nodeRef) && machines.size() in [1, 2]":   `^machines.size\(\) in \[1, 2\] is false`,
		"machines.all(m, m.owner('MachineSet') != '')":                   `fails for 1 of 3 in machines:\n  a-control-plane.*\n.* is false\n +m.owner\("MachineSet"\) = ""$`,
		"!machines.exists(m, m.name().contains('-md-'))":                 `holds for 2 of 3 in machines:\n  a-md-`,
		"machines.exists_one(m, m.name().contains('-md-'))":              `holds for 2 of 3`,
		"machines.all(m, m.metadata.deletionTimestamp != '')":            `for 3 of 3 in machines:\n.*\n.*no such key: deletionTimestamp`,
		"machines.exists(m, m.condition('Ready').status == 'False')":     `m.condition\("Ready"\).status = "True"`,
		"machines.filter(m, m.deleting()).size() > 0":                    `size\(\) = 0\n +it leaves out 3 of 3 in machines; the nearest:\n.*\n +m.deleting\(\) is false`,
		"machines.filter(m, m.name().contains('-md-')).size() < 2":       `size\(\) = 2(\n    a-md-.*){2}$`,
		"machines.named('nobody').exists(m, m.deleting())":               `is empty\n  machines has 3\n`,
		"cel.bind(n, workload.nodes.size(), n > 1 ? n == 9 : true)":      `^n > 1 is true\n  n = 3\nn == 9 is false\n  n = 3$`,
		"machines.all(m, workload.nodes.exists(n, n.name() == 'other'))": `none of 3 in workload.nodes; the nearest:\n.*\n.*\n +n.name\(\) = "a-`,

		"vcenter.calls.exists(c, c.client == 'capv' && c.method == 'CloneVM_Task' && c.outcome != 'ok')": `the nearest:\n  capv CloneVM_Task .*ok\n` +
			`    c.outcome != "ok" is false\n      c.outcome = "ok"\n`,

		"log('capv', 'powering on a toaster').size() > 0": `size\(\) = 0\n +the nearest of \d+ lines: .*powering on`,

		"secrets.named('pin').all(s, s.data.pin == 'x')":              `pin\n.*\n +s.data.pin = "\(withheld\)"`,
		"secrets.named('pin').all(s, s.data.pin.upperAscii() == 'x')": `= "\(withheld\)"`,
		"secrets.named('pin').map(s, s.data.pin).exists(v, v == 'x')": `v = "\(withheld\)"`,
		"objects('management', 'secrets').named('pin')[0].data == {}": `{"pin":"\(withheld\)"}`,
		"pin.size() == 1 || pin == 'x'":                               `pin = "\(withheld\)"`,
		"vcenter.password == 'x'":                                     `= "\(withheld\)"`,
	} {
		if failure := inject(fmt.Sprintf("expect: {that: {c: %q}}", claim)).Failure; failure == nil {
			t.Errorf("%s holds", claim)
		} else {
			check(claim, failure.Found, want)
		}
	}

	for expression, want := range map[string]string{
		"machines.map(m, m.status.phase)":                       `^(- Running\n){3}$`,
		"{'wait': duration('90s'), 'none': optional.none()}":    `^none: null\nwait: 1m30s\n$`,
		"machines.size() == 1":                                  `^false\n# machines.size\(\) == 1 is false\n`,
		"vcenter.calls.filter(c, c.method == 'CloneVM_Task')":   `  client: capv\n`,
		"secrets.named('pin')":                                  `pin: \(withheld \d+\)\n(.*\n)* +name: pin\n`,
		"[pin, secrets.named('pin')[0].name(), pin == 'other']": `^- \(withheld\)\n- pin\n- false\n$`,

		// The API server stores neither of these, and fills them in when it reads.
		"workload.persistentvolumeclaims[0].status.phase": `^Pending\n$`,
		"workload.jobs[0].metadata.labels":                `job-name: once\n`,
	} {
		check(expression, inject(fmt.Sprintf("print: %q", expression)).Output, want)
	}
	failure := inject("expect: {logs: [{from: capv@v1.5.3, text: powering on a toaster}]}").Failure
	if failure == nil || !regexp.MustCompile(`^0 such lines.*the nearest is ".*powering on`).MatchString(failure.Found) {
		t.Errorf("a line that was not logged gave %v", failure)
	}
	if failure := inject("print: machines[7]").Failure; failure == nil || !strings.Contains(failure.Found, "machines has 3") {
		t.Errorf("an index out of range gave %v", failure)
	}
}
