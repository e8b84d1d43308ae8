package scenarios

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
)

func claiming(condition string) string { return fmt.Sprintf("expect: {that: {it: %q}}", condition) }

func excusing(condition string) string {
	return fmt.Sprintf("expect: {that: {it: %q}, mayBeEmpty: [it]}", condition)
}

func TestMisspeltNamesInExpressionsAreRefused(t *testing.T) {
	steps := map[string]string{}
	for condition, want := range map[string]string{
		"machines.all(m, !has(m.spec.providerId))":                                    `unknown MachineSpec field "providerId"; did you mean "providerID"?`,
		"machines.all(m, m.?staus.phase.orValue('') == '')":                           `did you mean "status"?`,
		"machines.all(m, !('nodeRfe' in m.status))":                                   `did you mean "nodeRef"?`,
		"!machines[0].status[?'nodeRfe'].hasValue()":                                  `did you mean "nodeRef"?`,
		"machines.all(m, !has(m.status.failureReason))":                               `unknown MachineStatus field "failureReason"`,
		"!has(workload.pods[0].spec.containers.image)":                                "this is a list",
		"!has(machines[0].status.phase.name)":                                         "this is a plain value",
		"workload.nodes.map(n, n.spec).filter(s, has(s.unscheduleable)).size() == 0":  `did you mean "unschedulable"?`,
		"cel.bind(s, kubeadmcontrolplanes[0].spec, !has(s.kubeadmConfigSpec.mouns))":  `did you mean "mounts"?`,
		"(machines + machinesets).all(o, !has(o.metadata.finalisers))":                `did you mean "finalizers"?`,
		"created.machines.sortBy(m, m.name()).all(m, !has(m.stauts))":                 `did you mean "status"?`,
		"objects('b/a', 'pods').all(p, !has(p.spec.nodename))":                        `did you mean "nodeName"?`,
		"objects('b/a', 'pod').size() == 0 || healthy":                                `did you mean "pods"?`,
		"objects('a/b', 'pods').size() == 0 || healthy":                               `unknown cluster "a/b"`,
		"vspherevms.all(v, !has(v.status.tsakRef))":                                   `did you mean "taskRef"?`,
		"events.all(e, !has(e.note))":                                                 `unknown Event field "note"`,
		"machines.all(m, m.condition('Raedy').status != 'False')":                     `unknown condition "Raedy"; did you mean "Ready"?`,
		"workload.nodes.all(n, n.status.conditions.all(c, c.type != 'DiskPresure'))":  `did you mean "DiskPressure"?`,
		"machines.all(m, m.condition('Ready').status != 'false')":                     `did you mean "False"?`,
		"machines.all(m, !has(m.condition('Ready').reasn))":                           `did you mean "reason"?`,
		"machines.all(m, !(m.status.?phase.orValue('') in ['Failed', 'Deleteing']))":  `did you mean "Deleting"?`,
		"machines.all(m, m.label('cluster.x-k8s.io/contol-plane') == '')":             `did you mean "cluster.x-k8s.io/control-plane"?`,
		"vcenter.calls.all(c, 'cis' != c.client)":                                     `unknown client "cis"; did you mean "csi"?`,
		"!('CAPV' in logs.map(l, l.component))":                                       `did you mean "capv"?`,
		"vcenter.tasks.all(t, t.method != 'CloneVM')":                                 `did you mean "CloneVM_Task"?`,
		"vcenter.tasks.all(t, t.method != 'Clone*')":                                  "is compared as it is written",
		"vcenter.tasks.all(t, t.fault != 'NoDiskSpac')":                               `did you mean "NoDiskSpace"?`,
		"vcenter.calls.all(c, c.outcome != 'refused')":                                `did you mean "refuse"?`,
		"vcenter.datastore != 'ful'":                                                  `did you mean "full"?`,
		"workload.machines.size() == 0":                                               `a workload cluster has no machines; did you mean "machines"?`,
		"healthy && virtualmachines.filter(v, v.deleting()).all(v, v.name() == 'no')": "a tkg world has no virtualmachines",
	} {
		steps[claiming(condition)] = want
	}
	mustRefuseSteps(t, steps)
}

func TestMisspeltNamesInStepsAreRefused(t *testing.T) {
	const webhook = "admission: {name: a.b.c, resources: [pods], "
	mustRefuseSteps(t, map[string]string{
		"patch: {resource: machinedeployments, merge: {spec: {replcas: 3}}}":                                  `did you mean "replicas"?`,
		"patch: {resource: machines.cluster.x-k8s.io, merge: {metadata: {finalisers: null}}}":                 `did you mean "finalizers"?`,
		"patch: {resource: machines, merge: {spec: {nodeDrainTimeout: 1m}}}":                                  `unknown MachineSpec field "nodeDrainTimeout"`,
		"patch: {resource: machines, version: v1beat1, merge: {}}":                                            `did you mean "v1beta1"?`,
		"patch: {resource: vsphereclusters, merge: {spec: {thumbprnit: x}}}":                                  `did you mean "thumbprint"?`,
		"patch: {resource: machines, merge: {metadata: {annotations: {cluster.x-k8s.io/pasued: ''}}}}":        `did you mean "cluster.x-k8s.io/paused"?`,
		"patch: {resource: nodes, json: [{op: add, path: /spec/taint, value: []}]}":                           `did you mean "taints"?`,
		"patch: {resource: nodes, json: [{op: add, path: /spec/taints/-, value: {efect: NoExecute}}]}":        `did you mean "effect"?`,
		"patch: {resource: machines, merge: {status: {phase: Failed}}}":                                       "would ignore this status",
		"patch: {resource: clusters, status: true, merge: {spec: {paused: true}}}":                            "would ignore this spec",
		"apply: {object: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{namee: c}]}}}": `did you mean "name"?`,
		"delete: {resource: machines, where: '!has(self.status.nodRef)'}":                                     `did you mean "nodeRef"?`,
		"evict: {where: '!has(self.spec.nodName)'}":                                                           `did you mean "nodeName"?`,
		"crash: {component: capi, afterWrite: {resource: machines, where: has(self.spce)}}":                   `did you mean "spec"?`,
		webhook + "deny: x, when: has(oldObject.spce)}":                                                       `did you mean "spec"?`,
		webhook + `deny: x, when: "operation == 'Create'"}`:                                                   `did you mean "CREATE"?`,
		webhook + "merge: {spec: {nodeSelecter: {a: b}}}}":                                                    `did you mean "nodeSelector"?`,
		"remember: {all: 'machines.map(m, m.status)', none: '!has(all[0].nodRef)'}":                           `did you mean "nodeRef"?`,
		"expect: {that: {it is well: healthy}, mayBeEmpty: [it is wel]}":                                      `did you mean "it is well"?`,
		"{restart: capv, mayMiss: true}":                                                                      `cannot have "mayMiss"`,
	})
}

func TestRightNamesAreAccepted(t *testing.T) {
	for _, step := range []string{
		claiming("(machines + machinesets).exists(o, has(o.spec.replicas))"),
		claiming("!has(dyn(machines[0]).spec.fromANewerRelease)"),
		claiming("vspherevms.exists(v, has(v.spec.tagIDs))"),
		claiming("workload.nodes.exists(n, n.condition('KernelDeadlock').status == 'True')"),
		claiming("vcenter.calls.exists(c, c.outcome in ['ok', '503', 'hang', 'InvalidLogin', 'GenericVmConfig'])"),
		claiming("vspherevms.size() + virtualmachines.size() == 2"),
		claiming("machines.all(machines, has(machines.spec))"),
		excusing("virtualmachines.size() == 0"),
		"patch: {resource: machines, version: v1beta1, merge: {spec: {nodeDrainTimeout: 1m}}}",
		"patch: {resource: vspherevms, merge: {spec: {tagIDs: [a]}}}",
		"patch: {resource: machines.example.com, merge: {anything: 1, status: {}}}",
		"{patch: {resource: clusters, merge: {spec: {pasued: true}}}, fails: unknown field}",
		"remember: {key: \"'paused'\"}\n  - patch: {resource: clusters, merge: {spec: {$(key): true}}}",
	} {
		if _, err := Parse("f.yaml", []byte(strings.Replace(small, "advance: 1m", step, 1)), nil); err != nil {
			t.Errorf("%s: %v", step, err)
		}
	}
}

// proofCase is steps, of which the one on the given line from the first makes the arm fail with want. With no want, it passes.
type proofCase struct {
	steps []string
	line  int
	want  string
}

func playProofCases(t *testing.T, cases []proofCase) {
	t.Helper()
	const head = `formatVersion: 1
name: proof
world: {flavour: tkg, clusters: [{name: shop, namespace: prod, version: v1.33.1, controlPlane: {replicas: 1}, pools: [{name: md-0, replicas: 1}]}]}
sequences:
  grow: [scale: {pool: md-0, by: 1}, expect: {within: 30m, that: {it grows: healthy && machines.size() == 3}}]
  poke: [patch: {resource: vsphereclusters, merge: {metadata: {annotations: {a: b}}}}]
arms:
- kind: control
  steps:
`
	for _, tc := range cases {
		source := head + "  - " + strings.Join(append(tc.steps, claiming("healthy")), "\n  - ")
		result := mustRun(t, mustParse(t, source, nil), "control", RunOptions{Seed: 1})
		failure := cmp.Or(result.Failure, &Failure{})
		where := fmt.Sprintf("f.yaml:%d", strings.Count(head, "\n")+1+tc.line)
		if result.Passed != (tc.want == "") || !result.Passed && (!failure.AtEnd || failure.Where != where || !strings.Contains(failure.Found, tc.want)) {
			t.Errorf("%q: want %q at %s, got %s", tc.steps, tc.want, where, result)
		}
	}
}

func TestAClaimAboutNothingFailsItsArm(t *testing.T) {
	t.Parallel()
	const (
		note   = "create: {object: {apiVersion: v1, kind: ConfigMap, metadata: {name: note, labels: {tier: web}}}}"
		remove = "delete: {resource: configmaps, name: note}"
	)
	vacuous := func(condition, want string) proofCase { return proofCase{[]string{claiming(condition)}, 0, want} }
	playProofCases(t, []proofCase{
		vacuous("workload.pods.filter(p, p.name() == 'nobody').all(p, false)", `workload.pods.filter(p, p.name() == "nobody") was always empty`),
		vacuous("!workload.volumeattachments.exists(a, true)", "workload.volumeattachments was always empty"),
		vacuous("healthy && created.machines.filter(m, m.deleting()).size() == 0", "created.machines was always empty"),
		vacuous("vcenter.vms.all(vm, vm.snapshots.all(s, false))", "vm.snapshots was always empty"),
		vacuous("!file('nobody', '/var/log/cloud-init-output.log').contains('error')", "was always empty"),
		vacuous("workload.nodes.all(n, n.condition('Available').status != 'False')", `nodes.status.conditions.type never had "Available"`),
		vacuous("vspherevms.all(v, !has(v.status.pendingTask))", `vspherevms.status never had "pendingTask"`),
		vacuous("vcenter.calls.filter(c, c.client == 'vm-operator').size() == 0", `vcenter.calls.client never had "vm-operator"`),
		vacuous("vcenter.sessionsOf['capv'] >= 0 && vcenter.sessionsOf[?'cpav'].orValue(0) == 0", `did you mean "capv"?`),
		vacuous("vcenter.vms.all(vm, vm.name != 'photno-kube-v1.33.1')", `did you mean "photon-kube-v1.33.1"?`),
		{[]string{note, remove, claiming("configmaps.all(c, c.label('teir') == '')")}, 2, `did you mean "tier"?`},
		{[]string{"remember: {none: 'machines.filter(m, m.deleting())'}", claiming("none.all(m, false)")}, 1, "none was always empty"},
		{steps: []string{
			excusing("workload.volumeattachments.all(a, false)"),
			claiming("workload.volumeattachments.size() == 0"),
			claiming("workload.volumeattachments.exists(a, true) || healthy"),
			claiming("healthy || workload.volumeattachments.all(a, false)"),
			claiming("machines.all(m, m.condition('OwnerRemediated').status == '' && m.name() != 'shop-md-1')"),
			claiming("machines.all(m, m.condition('NodeHealthy').status == 'True' && m.condition('BootstrapReady').status == 'True')"),
			// These lists fill later, or have been full before.
			claiming("vcenter.tasks.all(t, t.method != 'CloneVM_Task')"), note, remove, "grow",
			claiming("machines.size() == 3 && configmaps.filter(c, c.label('tier') == 'web').all(c, false)"),
			"template: {add: spare}", "template: {destroy: spare}", claiming("vcenter.vms.filter(vm, vm.name == 'spare').all(vm, false)"),
			`disk: {create: "[datastore1] extra/a.vmdk"}`, `disk: {delete: "[datastore1] extra/a.vmdk"}`,
			claiming("vcenter.disks.filter(path, path.contains('extra')).all(path, false)"),
			claiming("objects('management', 'configmaps').filter(c, c.name() == 'note').all(c, false)"),
		}},
	})
}

func TestAFaultThatNeverStrikesFailsItsArm(t *testing.T) {
	t.Parallel()
	missed := func(want string, steps ...string) proofCase { return proofCase{steps, 0, want} }
	const refuse, heal = "link: {client: capv, condition: refuse}", "link: {client: capv, condition: healthy}"
	playProofCases(t, []proofCase{
		missed("capv CloneVM_Task shop-md-0-", "callFault: {method: CloneVM_Task, target: shpo-*, effect: fail-task}", "grow"),
		missed("spoilt no call", "callFault: {method: CloneVM_Task, effect: fail-task, skip: 1}", "grow"),
		missed("capv did not use its link to vcenter", refuse, heal, refuse, "poke", heal),
		missed("did not use its link to prod/shop", "link: {client: kubeadm-bootstrap, to: workload, condition: lose-reply}"),
		missed("made no such write", "crash: {component: capv, afterWrite: {resource: machinesets}}"),
		missed("no difference to any VM", "guest: {vm: shpo-*, condition: no-address}"),
		missed("no difference to any VM", "guest: {vm: '*', condition: no-join}", "advance: 1m"),
		missed("no difference to any VM", "guest: {vm: '*', condition: slow-boot, delay: 5m}", "advance: 1m"),
		missed("no request matched", "admission: {name: a.b.c, resources: [vsphereclusters], operations: [DELETE], deny: never}", "poke"),
		missed("called no webhook of capv", "webhookCertificate: {component: capv, change: expire}", "webhookCertificate: {component: capv, change: reissue}", "poke"),
		missed("no call needed", "denyPrivilege: VirtualMachine.State.CreateSnapshot"),
		missed("no component logged in", "changePassword: other", "changePassword: initial-password"),
		missed("no such session", "endSessions: {client: capi}"),
		missed("no login was refused", "limitSessions: {max: 100}"),
		missed("no task needed the datastore", "datastore: {state: full}", "datastore: {state: normal}"),
		missed("it changed nothing", "patch: {resource: machines, merge: {metadata: {annotations: {example.com/absent: null}}}}"),
		{steps: []string{"{" + refuse + ", mayMiss: true}", heal}},
	})
}

func TestAFaultThatStrikesPasses(t *testing.T) {
	t.Parallel()
	const scale, grown = "scale: {pool: md-0, by: 1}", "expect: {within: 1h, that: {it grows: healthy && machines.size() == 3}}"
	during := func(fault, undo string) proofCase {
		return proofCase{steps: []string{fault, scale, "advance: 2m", undo, grown}}
	}
	playProofCases(t, []proofCase{
		{steps: []string{
			"callFault: {method: CloneVM_Task, target: shop-*, effect: fail-task, times: 1}",
			"crash: {component: capv, afterWrite: {resource: vspherevms}}",
			"guest: {vm: '*', condition: slow-boot, delay: 1m}",
			"guest: {vm: '*', condition: new-address, boots: 1}",
			"admission: {name: a.b.c, resources: [machines], operations: [CREATE], merge: {metadata: {annotations: {a: b}}}}",
			"link: {client: capi, to: management, condition: lose-reply}",
			"grow",
			"remember: {node: \"workload.nodes.filter(n, n.name().contains('md-0'))[0].name()\"}",
			"link: {client: kubelet, node: $(node), condition: refuse}", "link: {client: kubelet, node: $(node), condition: healthy}",
			"link: {client: capi, to: workload, condition: refuse}", "link: {client: capi, to: workload, condition: healthy}",
			"guest: {vm: $(node), condition: no-heartbeat}", "guest: {vm: $(node), condition: no-address}", "guest: {vm: $(node), condition: healthy}",
			"changePassword: other", "endSessions: {}", "poke", "changePassword: initial-password", "advance: 20m",
		}},
		during("guest: {vm: '*', condition: no-join}", "guest: {vm: '*', condition: healthy}"),
		during("denyPrivilege: VirtualMachine.Interact.PowerOn", "grantPrivilege: VirtualMachine.Interact.PowerOn"),
		during("datastore: {state: full}", "datastore: {state: normal}"),
		during("datastore: {state: maintenance}", "datastore: {state: normal}"),
	})
}

// A kind of the user's own has no schema until its definition is played, so the API server has to refuse the patch.
func TestAPatchOfAnUnknownFieldOfOnesOwnKindFails(t *testing.T) {
	t.Parallel()
	playInOneWorld(t, `
- create:
    object:
      {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: owls.example.com},
       spec: {group: example.com, scope: Namespaced, names: {kind: Owl, plural: owls}, versions: [{name: v1, served: true, storage: true,
         schema: {openAPIV3Schema: {type: object, properties: {awake: {type: boolean}}}}}]}}
- create: {object: {apiVersion: example.com/v1, kind: Owl, metadata: {name: o}}}
- {patch: {resource: owls.example.com, merge: {awkae: true}}, fails: unknown field "awkae"}
`)
}
