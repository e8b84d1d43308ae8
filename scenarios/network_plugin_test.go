package scenarios

import "testing"

func TestANodeIsReadyOnceItsNetworkPluginRuns(t *testing.T) {
	t.Parallel()
	playOnGuests(t, guestWorld, `
- expect: {that: {claims leave out a plugin that has no name: "workload.daemonsets.size() == 0 && workload.pods.all(p, p.owner('DaemonSet') == '')"}}
- guest: {vm: shop-md-0-*, condition: no-pull}
- scale: {pool: md-0, by: 1}
- expect: {within: 5m, that: {a Node registers: workload.nodes.size() == 3}}
- remember: {added: "created.machines[0].name()"}
- create: {in: workload, object: {apiVersion: v1, kind: Pod, metadata: {name: early}, spec: {nodeName: $(added), containers: [{name: app, image: app}], tolerations: [{operator: Exists}]}}}
- expect:
    within: 1m
    holdsFor: 20m
    that:
      it alone is not Ready: "workload.nodes.filter(n, n.condition('Ready').reason == 'KubeletNotReady').map(n, n.name()) == [added]"
      its Machine says why: machines.exists(m, m.name() == added && m.says('cni plugin not initialized'))
      a pod waits for the network: "workload.pods.exists(p, p.name() == 'early' && p.status.phase == 'Pending' && p.events().exists(e, e.reason == 'NetworkNotReady'))"
- guest: {vm: "*", condition: healthy}
- expect: {within: 6m, that: {the pull is tried again: healthy}}

- delete: {in: workload, resource: daemonsets, name: network-plugin}
- resetVM: $(added)
- advance: 5m
- expect: {that: {the configuration outlasts the pod and a reboot: healthy}}
- scale: {pool: md-0, by: 1}
- expect: {within: 5m, holdsFor: 10m, that: {a new Node has none: "workload.nodes.exists(n, n.says('cni plugin not initialized'))"}}
`)
}
