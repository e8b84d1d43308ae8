package scenarios

import (
	"strings"
	"testing"
)

func TestMistakesInObjectSteps(t *testing.T) {
	mustRefuseSteps(t, map[string]string{
		"setReplicas: {resource: deployments}":                                          `needs the field "to"`,
		"setReplicas: {resource: deployments, to: -1}":                                  "replicas cannot be negative",
		"finalizer: {resource: pods}":                                                   `needs one of "add" and "remove"`,
		"delete: {resource: pods, propagation: orphan}":                                 `did you mean "Orphan"?`,
		"delete: {resource: pods, force: true, gracePeriod: 1s}":                        "give only one",
		"evict: {where: slef.x}":                                                        `did you mean "self"?`,
		"cordon: {node: n, in: work}":                                                   `unknown cluster "work"`,
		"uncordon: {}":                                                                  `needs the field "node"`,
		"drain: {node: n, timeout: 5}":                                                  "must be a duration",
		"apply: {object: {apiVersion: v1, kind: Namespace, metadata: {name: default}}}": "later worlds use too",
		"create: {object: {apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: a}}}":                      "later worlds use too",
		"create: {object: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: a}}}": "use the admission step",
	})
}

func TestObjectSteps(t *testing.T) {
	t.Parallel()
	const web = "workload.pods.filter(p, p.label('app') == 'web')"
	playInOneWorld(t, `
- create: {object: {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: x}}}
- apply: {object: {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {b: y}}}
- patch: {resource: secrets, name: s, merge: {stringData: {a: z}}}
- finalizer: {resource: secrets, name: s, add: example.com/a}
- finalizer: {resource: secrets, name: s, add: example.com/b}
- delete: {resource: secrets, name: s}
- finalizer: {resource: secrets, name: s, remove: example.com/a}
- {finalizer: {resource: secrets, name: s, remove: example.com/c}, fails: did you mean "example.com/b"}
- {setReplicas: {resource: secrets, name: s, to: 1}, fails: no scale subresource}
- expect:
    that:
      one finalizer holds it: "secrets.exists(s, s.metadata.finalizers == ['example.com/b'] && s.data == {'a': 'eg==', 'b': 'eQ=='})"
- finalizer: {resource: secrets, name: s, remove: example.com/b}
- setReplicas: {resource: kubeadmcontrolplanes, to: 1}
- expect: {that: {it is gone: "secrets.all(s, s.name() != 's')"}}
`, `
- create:
    in: workload
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: i}]}}}
- create:
    in: workload
    object: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}
- setReplicas: {in: workload, resource: deployments, name: web, to: 2}
- advance: 1m
- remember: {worker: "`+web+`[0].spec.nodeName", first: "`+web+`[0].name()", second: "`+web+`[1].name()"}
- create: {in: workload, object: {apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: {nodeName: $(worker), containers: [{name: c, image: i}]}}}
- cordon: {node: $(worker)}
- evict: {name: $(first)}
- {evict: {name: $(second)}, fails: disruption budget}
- {drain: {node: $(worker)}, fails: "declare no controller (use force to override): default/bare"}
- {drain: {node: $(worker), force: true, timeout: 20s}, fails: Cannot evict pod as it would violate}
- expect: {that: {the budget keeps one pod: "workload.pods.filter(p, p.name() in [first, second, 'bare']).map(p, p.name()) == [second]"}}
- drain: {node: $(worker), disableEviction: true, gracePeriod: 1s}
- expect: {that: {none is scheduled: "`+web+`.all(p, !has(p.spec.nodeName))"}}
- uncordon: {node: $(worker)}
- expect: {within: 1m, that: {they run again: healthy}}
- delete: {in: workload, resource: pods, where: "self.label('app') == 'web'", limit: 1, gracePeriod: 7s}
- expect: {that: {the period is its own: "`+web+`.exists(p, p.metadata.deletionGracePeriodSeconds == 7)"}}
- delete: {in: workload, resource: deployments, name: web, propagation: Orphan}
- advance: 1m
- expect: {that: {the pods stay: "workload.deployments.all(d, d.name() != 'web') && `+web+`.size() == 2"}}
- delete: {in: workload, resource: replicasets, where: "self.label('app') == 'web'", propagation: Foreground}
- expect: {that: {the owner waits: "workload.replicasets.exists(r, r.deleting())"}}
- expect: {within: 1m, that: {the pods go: "`+web+`.size() == 0"}}
`)
}

func TestDefinitionsAndWebhookConfigurations(t *testing.T) {
	t.Parallel()
	const (
		definition = `{object: {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: mice.example.com},
    spec: {group: example.com, scope: Namespaced, names: {kind: Mouse, plural: mice}, versions: [{name: v1, served: true, storage: true,
      subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}}`
		mouse = "object: {apiVersion: example.com/v1, kind: Mouse, metadata: {name: m}"
		guard = `{object: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: guard},
    webhooks: [{name: guard.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: gone, name: guard}},
      rules: [{apiGroups: [example.com], apiVersions: ["*"], resources: ["*"], operations: ["*"]}]}]}}`
		onGuard = "resource: validatingwebhookconfigurations, name: guard"
		touch   = "patch: {resource: mice.example.com, merge: {spec: {a: b}}}"
	)
	// What the first run leaves behind would stop the second.
	const steps = `
- create: ` + definition + `
- create: {status: true, ` + mouse + `, status: {born: true}}}
- apply: {status: true, ` + mouse + `, status: {fed: true}}}
- patch: {resource: mice.example.com, where: self.status.born && self.status.fed, merge: {spec: {}}}
- create: ` + guard + `
- {` + touch + `, fails: 'Post "https://guard.gone.svc:443/?timeout=10s": no endpoints available for service "guard"'}
- {patch: {` + onGuard + `, json: [{op: replace, path: /webhooks/0/clientConfig/url, value: "https://127.0.0.1:1/"}]}, fails: dials no URL of yours}
- patch: {` + onGuard + `, json: [{op: replace, path: /webhooks/0/failurePolicy, value: Ignore}]}
- ` + touch + `
- {patch: {resource: customresourcedefinitions, name: mice.example.com, merge: {}}, fails: cannot change a definition}
- {delete: {resource: customresourcedefinitions, name: machines.cluster.x-k8s.io}, fails: later worlds use too}
- delete: {resource: customresourcedefinitions, name: mice.example.com}
- create: ` + definition + `
- create: {` + mouse + `}}
- {patch: {resource: machines, merge: {spec: {clusterName: other}}}, fails: denied the request}
- delete: {resource: validatingwebhookconfigurations, name: capi-validating-webhook-configuration}
- patch: {resource: machines, limit: 1, merge: {spec: {clusterName: other}}}
`
	if first, second := playInOneWorld(t, steps), playInOneWorld(t, steps); first != second {
		t.Errorf("the traces are %s and %s", first, second)
	}
}

func TestAFilterThatCostsTooMuchChangesNothing(t *testing.T) {
	t.Parallel()
	session, err := mustParse(t, stepsWorld, nil).Open(t.Context(), sharedPool(t), "control", RunOptions{Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer session.World.Close()
	const steps = `
- remember: {long: "lists.range(3000).map(i, 'x').join()"}
- delete: {resource: machines, where: "lists.range(3000).all(i, string(long).contains(string(long)))"}`
	done, err := session.Inject(t.Context(), "steps", []byte(steps), false)
	if err != nil || done.Failure == nil || !strings.Contains(done.Failure.Found, "costs more than the limit") || len(session.World.Problems()) > 0 {
		t.Errorf("got %+v, %v, and the problems %q", done.Failure, err, session.World.Problems())
	}
}
