package scenarios

import (
	"strings"
	"testing"
)

// stepsWorld has the shape and seed of most incidents, whose healthy start it shares.
const stepsWorld = `formatVersion: 1
name: steps
world: {flavour: tkg, clusters: [{name: shop, namespace: prod, version: v1.33.1, controlPlane: {replicas: 1}, pools: [{name: md-0, replicas: 1}]}]}
arms: [{kind: control, steps: [expect: {that: {it is healthy: healthy}}]}]
`

// playInOneWorld injects each list of steps in turn, and returns the trace.
func playInOneWorld(t *testing.T, lists ...string) string {
	t.Helper()
	session, err := mustParse(t, stepsWorld, nil).Open(t.Context(), sharedPool(t), "control", RunOptions{Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer session.World.Close()
	for _, steps := range lists {
		done, err := session.Inject(t.Context(), "steps", []byte(steps), false)
		if err != nil {
			t.Fatal(err)
		}
		if f := done.Failure; f != nil {
			t.Fatalf("%s: expected %s; found %s\n%s\nin:%s", f.Where, f.Expected, f.Found, strings.Join(f.Timeline, "\n"), steps)
		}
	}
	return session.World.TraceHash()
}

func mustRefuseSteps(t *testing.T, wanted map[string]string) {
	t.Helper()
	for step, want := range wanted {
		_, err := Parse("f.yaml", []byte(strings.Replace(small, "advance: 1m", step, 1)), nil)
		if err == nil || !strings.Contains(err.Error(), "f.yaml:11: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot  %v\nwant %s", step, err, want)
		}
	}
}

func TestMistakesInComponentSteps(t *testing.T) {
	const webhook = "admission: {name: a.b.c, resources: [pods], "
	mustRefuseSteps(t, map[string]string{
		"hold: capw":                          `unknown tkg component "capw"`,
		"resume: capw":                        `unknown tkg component "capw"`,
		"crash: {component: capv, times: -1}": "times cannot be negative",
		"crash: {component: capv, afterWrite: {verb: delete}}":            `unknown verb "delete"`,
		"crash: {component: capv, afterWrite: {resource: machine}}":       `did you mean "machines"?`,
		"crash: {component: capv, afterWrite: {where: slef.x}}":           `did you mean "self"?`,
		"link: {client: capv, to: managemnt, condition: hang}":            `did you mean "management"?`,
		"link: {client: kubelet, condition: hang}":                        `needs a "node"`,
		"link: {client: capv, node: n, condition: hang}":                  "no other client takes one",
		"link: {client: kubelet, node: n, to: vcenter, condition: hang}":  `unknown destination "vcenter"`,
		"webhookCertificate: {component: kube-scheduler, change: expire}": "unknown component with webhooks",
		"webhookCertificate: {component: capi, change: expired}":          `did you mean "expire"?`,
		"admission: {name: policy, resources: [pods], deny: x}":           "three parts or more",
		"admission: {name: a.b.c, resources: [pod], deny: x}":             `did you mean "pods"?`,
		webhook + "deny: x, unreachable: true}":                           "admission needs one of",
		webhook + "deny: x, operations: [update]}":                        `did you mean "UPDATE"?`,
		webhook + "deny: x, when: obejct.name() == 'a'}":                  `did you mean "object"?`,
		webhook + "merge: {}, operations: [DELETE]}":                      "no object to mutate",
		webhook + "json: [{op: add}]}":                                    "json must be a list of operations",
		webhook + "unreachable: true, failurePolicy: Open}":               `unknown failure policy "Open"`,
		"removeAdmission: {name: a.b.c, in: work}":                        `unknown cluster "work"`,
	})
}

func TestLinksToAPIServers(t *testing.T) {
	t.Parallel()
	// A Deployment shows what the controller manager knows, and a drain how the writes of Cluster API fail.
	const app = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 0, selector: {matchLabels: {a: b}},
    template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}}`
	lists := []string{`
- link: {client: kube-controller-manager, to: workload, condition: refuse}
- create: {in: workload, object: ` + app + `}
- expect:
    within: 1s
    holdsFor: 5m
    that:
      it does not even try: >-
        workload.replicasets.all(r, !r.name().startsWith('web')) && logs.all(l, !l.text.contains('/replicasets'))
    logs: [{from: kube-controller-manager@v1.34.3, text: Failed to watch}]
- restart: kube-controller-manager
- link: {client: kube-controller-manager, to: prod/shop, condition: healthy}
- expect: {within: 10s, that: {it catches up: "workload.replicasets.exists(r, r.name().startsWith('web'))"}}
- link: {client: kube-controller-manager, to: workload, condition: lose-reply}
- setReplicas: {in: workload, resource: deployments, name: web, to: 1}
- expect:
    within: 1m
    that: {the write landed and the link healed: "healthy && workload.pods.filter(p, p.label('a') == 'b').size() == 1"}
    logs: [{from: kube-controller-manager@v1.34.3, text: unexpected EOF}]
- remember: {worker: "workload.nodes.filter(n, n.name().contains('md-0'))[0].name()"}
- link: {client: kubelet, node: $(worker), condition: hang}
- expect:
    within: 1m
    that: {only that node falls silent: "workload.nodes.all(n, (n.condition('Ready').status == 'Unknown') == (n.name() == worker))"}
- {link: {client: kubelet, node: nobody, condition: hang}, fails: unknown node}
- link: {client: kubelet, node: $(worker), condition: healthy}
- expect: {within: 1m, that: {it is back: healthy}}
- link: {client: capi, to: workload, condition: hang}
- delete: {resource: machines, name: $(worker)}
- expect:
    holdsFor: 20s
    that: {the cordon hangs: "workload.nodes.all(n, !has(n.spec.unschedulable)) && logs.all(l, !l.text.contains('cordon'))"}
`}
	for _, tc := range [][2]string{
		{"hang", "dial tcp 127.9.0.2:6443: i/o timeout"},
		{"refuse", `fieldValidation=Ignore": dial tcp 127.9.0.2:6443: connect: connection refused`},
		{"reset", "read: connection reset by peer"},
		{"unavailable", "the server is currently unable to handle the request (patch nodes"},
	} {
		lists = append(lists, `
- link: {client: capi, to: workload, condition: `+tc[0]+`}
- expect:
    within: 20m
    that:
      the cordon fails: >-
        logs.exists(l, l.component == 'capi' && l.text.contains('cordon') && l.text.contains('`+tc[1]+`'))
`)
	}
	playInOneWorld(t, append(lists, `
- link: {client: capi, to: workload, condition: healthy}
- expect: {within: 30m, that: {the Machine is replaced: "healthy && machines.all(m, m.name() != worker)"}}
`)...)
}

func TestHoldsAndCrashes(t *testing.T) {
	t.Parallel()
	const capv = "pods.filter(p, p.name().startsWith('capv-'))[0]"
	playInOneWorld(t, `
- remember: {pod: "`+capv+`.name()"}
- hold: capv
- crash: {component: capv, afterWrite: {resource: vspherevms, verb: create}}
- scale: {pool: md-0, by: 1}
- expect:
    holdsFor: 30m
    that: {it idles in a Ready pod: "vspherevms.size() == 2 && `+capv+`.condition('Ready').status == 'True'"}
- resume: capv
- expect: {that: {it goes on and does not crash: "vspherevms.size() == 3 && `+capv+`.condition('Ready').status == 'True'"}}
- expect: {within: 10m, that: {the node joins: healthy}}
- crash: {component: capv, afterWrite: {in: management, resource: vspherevms, verb: create, where: "self.name().contains('md-0')", nth: 2}}
- scale: {pool: md-0, by: 2}
- expect:
    within: 1m
    holdsFor: 9s
    that:
      the second write landed, and nothing followed it: vspherevms.size() == 5 && vspherevms.exists(v, !has(v.metadata.finalizers))
      the container waits: "`+capv+`.status.containerStatuses[0].state.waiting.reason == 'CrashLoopBackOff'"
- expect:
    within: 10m
    that: {it restarts in its pod and finishes: "healthy && `+capv+`.name() == pod && `+capv+`.status.containerStatuses[0].restartCount == 1"}
- advance: 11m
- crash: {component: capv, times: 3}
- {hold: capv, fails: capv is not running}
- expect: {holdsFor: 69s, that: {the back-off doubles: "`+capv+`.condition('Ready').status == 'False'"}}
- expect: {within: 1s, that: {the fourth life lasts: "healthy && `+capv+`.status.containerStatuses[0].restartCount == 4"}}
- crash: {component: kube-scheduler}
- expect:
    within: 10s
    that: {a static pod restarts too: "workload.pods.exists(p, p.name().startsWith('kube-scheduler') && p.status.containerStatuses[0].restartCount == 1)"}
- hold: capi
- restart: capi
- scale: {pool: md-0, by: -1}
- expect: {within: 1m, that: {a restart ends a hold: "machines.exists(m, m.deleting())"}}
`)
}

func TestWebhooksFailAndAreReset(t *testing.T) {
	t.Parallel()
	const (
		pool         = "patch: {resource: machinedeployments, merge: {metadata: {annotations: {a: b}}}}"
		controlPlane = "patch: {resource: kubeadmcontrolplanes, merge: {metadata: {annotations: {a: b}}}}"
		note         = "{in: workload, object: {apiVersion: v1, kind: ConfigMap, metadata: {name: note}, data: {a: b}}}"
		policy       = "in: workload, name: policy.example.com, resources: [configmaps]"
	)
	// The steps end with all broken, so the second run fails if a plane keeps anything.
	const steps = `
- ` + pool + `
- setReplicas: {resource: deployments, name: capi-controller-manager, to: 0}
- advance: 1m
- ` + controlPlane + `
- {` + pool + `, fails: no endpoints available for service "capi-webhook-service"}
- setReplicas: {resource: deployments, name: capi-controller-manager, to: 1}
- advance: 1m
- ` + pool + `
- webhookCertificate: {component: capi, change: expire}
- {` + pool + `, fails: "certificate has expired or is not yet valid: current time 2025-01-01T"}
- ` + controlPlane + `
- restart: capi
- {` + pool + `, fails: "https://capi-webhook-service.capi-system.svc:443/mutate-"}
- webhookCertificate: {component: capi, change: replace}
- {` + pool + `, fails: certificate signed by unknown authority}
- webhookCertificate: {component: capi, change: reissue}
- ` + pool + `
- admission: {` + policy + `, merge: {data: {merged: "1"}}}
- create: ` + note + `
- admission: {` + policy + `, json: [{op: add, path: /data/added, value: "2"}]}
- patch: {in: workload, resource: configmaps, name: note, merge: {data: {a: c}}}
- expect: {that: {both mutated it: "workload.configmaps.exists(c, c.data == {'a': 'c', 'merged': '1', 'added': '2'})"}}
- admission:
    {` + policy + `, operations: [UPDATE, DELETE], deny: a is fixed, when: "operation == 'DELETE' || object.data.a != oldObject.data.a"}
- patch: {in: workload, resource: configmaps, name: note, merge: {data: {b: c}}}
- {apply: ` + note + `, fails: 'admission webhook "policy.example.com" denied the request: a is fixed'}
- {delete: {in: workload, resource: configmaps, name: note}, fails: a is fixed}
- admission: {` + policy + `, unreachable: true, failurePolicy: Ignore}
- apply: ` + note + `
- admission: {in: workload, name: policy.example.com, resources: ["*"], unreachable: true}
- {apply: ` + note + `, fails: failed calling webhook "policy.example.com"}
- removeAdmission: {in: workload, name: policy.example.com}
- {removeAdmission: {in: workload, name: policy.example.com}, fails: there is no webhook configuration}
- apply: ` + note + `
- admission: {in: workload, name: left.behind.example, resources: [configmaps], deny: leaked}
- webhookCertificate: {component: capi, change: expire}
- setReplicas: {resource: machinedeployments, to: 2}
- setReplicas: {resource: deployments, name: capi-kubeadm-control-plane-controller-manager, to: 0}
- expect: {within: 1m, logs: [{from: capi@v1.14.2, text: certificate has expired}]}
`
	if first, second := playInOneWorld(t, steps), playInOneWorld(t, steps); first != second {
		t.Errorf("the traces are %s and %s", first, second)
	}
}
