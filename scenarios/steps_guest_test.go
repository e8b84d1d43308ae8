package scenarios

import (
	"strings"
	"testing"
)

const guestWorld = `formatVersion: 1
name: guests
params: {controlPlane: 1, pools: [{name: md-0, replicas: 1}], releases: {}}
world:
  flavour: tkg
  releases: $(releases)
  clusters: [{name: shop, namespace: prod, version: v1.33.1, controlPlane: {replicas: $(controlPlane)}, pools: $(pools)}]
arms: [{kind: control, steps: [expect: {that: {it is healthy: healthy}}]}]
`

// playOnGuests plays steps on a world's healthy start, and returns the invariants that they broke.
func playOnGuests(t *testing.T, scenario, steps string) (broken string) {
	t.Helper()
	session, err := mustParse(t, scenario, nil).Open(t.Context(), sharedPool(t), "control", RunOptions{Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer session.World.Close()
	played, err := session.Inject(t.Context(), "steps", []byte(steps), false)
	if err != nil {
		t.Fatal(err)
	}
	if f := played.Failure; f != nil {
		t.Fatalf("%s: expected %s\nfound %s\n%s", f.Where, f.Expected, f.Found, strings.Join(f.Timeline, "\n"))
	}
	for _, violation := range session.World.Violations() {
		broken += string(violation.Invariant)
	}
	return broken
}

func TestGuestConditionsOfWorkers(t *testing.T) {
	t.Parallel()
	broken := playOnGuests(t, guestWorld, `
- remember: {old: "machines.filter(m, m.name().contains('md-0'))[0].name()"}
- remember: {first: "vcenter.vms.filter(v, v.name == old)[0].address"}

- guest: {vm: $(old), condition: no-heartbeat}
- expect:
    within: 1m
    holdsFor: 2m
    that:
      the Node is lost: workload.nodes.exists(n, n.name() == old && n.condition('Ready').status == 'Unknown')
      the VM runs on: vcenter.vms.exists(v, v.name == old && v.poweredOn && v.address == first)
- guest: {vm: "*", condition: healthy}
- expect: {within: 1m, that: {the Node is back: healthy}}

- guest: {vm: $(old), condition: no-address}
- expect:
    within: 1m
    that:
      the Node is lost: workload.nodes.exists(n, n.name() == old && n.condition('Ready').status == 'Unknown')
      the VM reports nothing: vcenter.vms.exists(v, v.name == old && v.poweredOn && v.address == '')
- guest: {vm: $(old), condition: healthy}
- guest: {vm: $(old), condition: new-address, address: 127.11.0.9}
- expect:
    within: 20m
    that:
      the Node moves: healthy && workload.nodes.exists(n, n.name() == old && n.status.addresses.exists(a, a.address == '127.11.0.9'))
      the Machine follows: machines.exists(m, m.name() == old && m.status.addresses.exists(a, a.address == '240.11.0.9'))
- guest: {vm: $(old), condition: healthy}
- expect: {that: {the address is back: "workload.nodes.exists(n, n.status.addresses.exists(a, a.address == first))"}}

- guest: {vm: shop-md-0-*, condition: no-address, boots: 1}
- scale: {pool: md-0, to: 3}
- advance: 10m
- expect: {that: {only one new VM is struck: "workload.nodes.size() == 3 && machines.filter(m, m.status.phase == 'Provisioning').size() == 1"}}
- remember: {struck: "machines.filter(m, m.status.phase == 'Provisioning')[0].name()"}
- expect: {that: {CAPV waits for it: "vspherevms.exists(v, v.name() == struck && !v.?status.ready.orValue(false))"}}

- guest: {vm: shop-md-0-*, condition: no-join}
- guest: {vm: $(struck), condition: slow-boot, delay: 30m}
- guest: {vm: $(struck), condition: healthy}
- expect: {within: 5m, that: {one VM can be spared from a glob: healthy}}
- scale: {pool: md-0, by: 1}
- advance: 10m
- remember: {struck: "machines.filter(m, m.status.phase == 'Provisioned')[0].name()"}
- rerunCloudInit: $(struck)
- {rerunCloudInit: $(old), fails: has already joined}
- {rerunCloudInit: nothing, fails: unknown VM}
- expect:
    holdsFor: 10m
    that: {the join fails: "workload.nodes.size() == 4 && file(struck, '/var/log/cloud-init-output.log').contains('i/o timeout')"}
- guest: {vm: shop-*, condition: healthy}
- expect: {within: 1m, that: {it joins: healthy}}

- guest: {vm: $(old), condition: slow-boot, delay: 3m, boots: 1}
- guest: {vm: $(old), condition: new-address, boots: 1}
- expect: {holdsFor: 1m, that: {the present boot is spared: "healthy && vcenter.vms.exists(v, v.address == first)"}}
- powerOff: $(old)
- powerOn: $(old)
- advance: 3m50s
- expect: {that: {it is still down: "workload.nodes.exists(n, n.name() == old && n.condition('Ready').status == 'Unknown')"}}
- expect:
    within: 1m
    that: {it is back at another address: "healthy && workload.nodes.all(n, n.status.addresses.all(a, a.address != first))"}
`)
	if broken != "" {
		t.Errorf("broke %s", broken)
	}
}

func TestGuestConditionsOfEtcdMembers(t *testing.T) {
	t.Parallel()
	world := strings.NewReplacer("controlPlane: 1", "controlPlane: 3", "[{name: md-0, replicas: 1}]", "[]").Replace(guestWorld)
	broken := playOnGuests(t, world, `
- expect: {that: {the list survives the fork: "etcdMembers.size() == 3 && etcdMembers.all(e, e.reachable && e.cluster == 'prod/shop')"}}
- remember: {a: "etcdMembers[0].name", b: "etcdMembers[1].name", c: "etcdMembers[2].name"}

- guest: {vm: $(c), condition: no-heartbeat}
- expect: {holdsFor: 1m, that: {etcd runs on without its kubelet: "etcdMembers.all(e, e.reachable)"}}
- guest: {vm: $(c), condition: healthy}

- guest: {vm: $(c), condition: new-address}
- scale: {pool: control-plane, to: 5}
- expect:
    within: 1m
    holdsFor: 10m
    that:
      the moved member is down: machines.exists(m, m.name() == c && m.condition('EtcdPodHealthy').status == 'False')
      scaling is blocked: machines.size() == 3 && kubeadmcontrolplanes[0].says('waiting for control plane components to become healthy')
- scale: {pool: control-plane, to: 3}
- {removeEtcdMember: $(a), fails: "etcdserver: unhealthy cluster"}
- {removeEtcdMember: nobody, fails: unknown etcd member}

- guest: {vm: $(b), condition: no-address}
- {removeEtcdMember: $(c), fails: context deadline exceeded}
- expect: {within: 1m, that: {without quorum nothing is known: "kubeadmcontrolplanes[0].condition('Available').message == 'Failed to get etcd members'"}}
- expect: {within: 1m, that: {and the API server does not answer: "logs.exists(l, l.text.contains('cluster is not reachable') && l.text.contains('context deadline exceeded'))"}}
- guest: {vm: $(b), condition: healthy}

- removeEtcdMember: $(c)
- expect: {within: 1m, that: {the Machine misses its member: "kubeadmcontrolplanes[0].says('have an etcd member for Node ' + c)"}}
- delete: {resource: machines, name: $(c)}
- expect: {within: 15m, that: {it is replaced: "healthy && etcdMembers.size() == 3"}}
- delete: {resource: machines, name: $(b)}
- expect:
    within: 15m
    that:
      the hook removes the member: healthy && etcdMembers.size() == 3 && etcdMembers.all(e, e.name != b)
      nothing was left to clean up: "!logs.exists(l, l.text.contains('removed from the cluster'))"
`)
	if broken != "quorum" {
		t.Errorf("broke %q, want quorum", broken)
	}
}

func TestHealthChecksBudgetsAndPodsOfAWorld(t *testing.T) {
	t.Parallel()
	world := strings.NewReplacer("replicas: 1}]", "replicas: 2}]", "releases: {}", "releases: {capi: v1.4.0}", "pools: $(pools)", `pools: $(pools),
    healthCheck: {maxUnhealthy: 50%, unhealthyTimeout: 2m, nodeStartupTimeout: 4m},
    workloads: [{kind: DaemonSet, name: agent},
      {kind: StatefulSet, name: db, replicas: 1, disruptionBudget: {maxUnavailable: 0}, finalizers: [example.com/hold], tolerations: [{key: node.kubernetes.io/unreachable}]}]`,
	).Replace(guestWorld)
	playOnGuests(t, world, `
- remember: {host: "workload.pods.filter(p, p.name() == 'db-0')[0].spec.nodeName"}
- guest: {vm: shop-md-0-*, condition: no-heartbeat}
- advance: 10m
- expect:
    that:
      two are too many to remediate: >-
        machines.all(m, !m.deleting()) && machinehealthchecks.exists(c, c.name() == 'shop-md-0' && c.condition('RemediationAllowed').reason == 'TooManyUnhealthy')
      the pod tolerates it: workload.pods.exists(p, p.name() == 'db-0' && !p.deleting())
- patch: {resource: clusters, merge: {spec: {paused: true}}}
- guest: {vm: "*", condition: healthy}
- delete: {resource: machines, name: $(host)}
- expect:
    within: 1m
    holdsFor: 5m
    that: {a paused cluster drains nothing: "workload.nodes.all(n, !has(n.spec.unschedulable)) && machines.all(m, m.condition('Paused').status == 'True')"}
    logs: [{from: capi@v1.4.0, text: Reconciliation is paused for this object}]
- guest: {vm: shop-md-0-*, condition: no-join, boots: 1}
- patch: {resource: clusters, merge: {spec: {paused: false}}}
- expect:
    within: 5m
    that: {the budget blocks the drain: "machines.exists(m, m.says('Pod default/db-0: cannot evict pod') && !m.says('agent'))"}
    logs: [{from: capi@v1.4.0, text: "Cannot evict pod as it would violate the pod's disruption budget"}]
- delete: {in: workload, resource: poddisruptionbudgets, name: db}
- expect:
    within: 1m
    holdsFor: 5m
    that: {the finalizer blocks it: "machines.exists(m, m.says('Pod default/db-0: deletionTimestamp set'))"}
- patch: {resource: machinedeployments, merge: {spec: {template: {spec: {deletion: {nodeDrainTimeoutSeconds: 60}}}}}}
- expect:
    within: 15m
    that:
      the timeout ends the drain: machines.all(m, m.name() != host)
      the Machine that did not join is replaced: created.machines.size() == 2 && machines.all(m, m.status.phase == 'Running')
`)
}

func TestMistakesAboutGuestsAndLimitsAreRefused(t *testing.T) {
	const step, cluster = "advance: 1m", "name: a,"
	workload := func(fields string) string {
		return "name: a, workloads: [{kind: DaemonSet, name: w, " + fields + "}],"
	}
	for _, tc := range []struct{ from, to, want string }{
		{step, "guest: {vm: a, condition: no-addrss}", `11: unknown guest condition "no-addrss"; did you mean "no-address"?`},
		{step, "guest: {vm: 'a[', condition: no-join}", `11: "a[" is neither`},
		{step, "guest: {vm: a, condition: no-join, boots: -1}", "11: boots cannot be negative"},
		{step, "guest: {vm: a, condition: healthy, boots: 1}", "11: healing is at once"},
		{step, "guest: {vm: a, condition: slow-boot}", `11: slow-boot needs a "delay"`},
		{step, "guest: {vm: a, condition: no-join, address: 127.0.0.2}", "11: only new-address"},
		{step, "guest: {vm: a, condition: new-address, address: 192.0.2.1}", "not an address in 127.0.0.0/8"},
		{step, "rerunCloudInit: ''", "11: rerunCloudInit needs"},
		{step, "removeEtcdMember: ''", "11: removeEtcdMember needs"},
		{step, "scale: {pool: md}", `11: scale needs one of "by" and "to"`},
		{step, "scale: {pool: md, by: 1, to: 2}", `11: scale needs one of "by" and "to"`},
		{step, "scale: {pool: md, to: -1}", `11: "to" cannot be negative`},
		{cluster, "name: a, staticAddresses: 1,", "7: the cluster's 2 nodes need an address each"},
		{cluster, "name: a, healthCheck: {maxUnhealthy: half},", `7: "half" is neither a number nor a percentage`},
		{cluster, "name: a, healthCheck: {unhealthyRange: '[3-1]'},", `7: "[3-1]" is not a range`},
		{cluster, "name: a, healthCheck: {unhealthyTimeout: 300},", `7: "300" is not a duration`},
		{cluster, "name: a, healthCheck: {nodeStartupTimeout: 30s},", "7: a node needs up to 2m"},
		{cluster, workload("disruptionBudget: {}"), "7: a budget needs one of"},
		{cluster, workload("disruptionBudget: {minAvailable: 200%}"), `7: "200%" is neither`},
		{cluster, workload("finalizers: [hold]"), `7: "hold" is not a finalizer`},
		{cluster, workload("tolerations: [{effect: NoSchedul}]"), `did you mean "NoSchedule"?`},
		{cluster, workload("tolerations: [{value: x}]"), `7: a toleration of a value needs a "key"`},
		{cluster, workload("tolerations: [{key: k, tolerationSeconds: 5}]"), "7: tolerationSeconds needs the effect NoExecute"},
	} {
		_, err := Parse("f.yaml", []byte(strings.Replace(small, tc.from, tc.to, 1)), nil)
		if err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v\nwant %s", tc.to, err, tc.want)
		}
	}
}
