package scenarios

import "testing"

const staticAddresses = `formatVersion: 1
name: static-addresses
world:
  flavour: tkg
  clusters:
  - {name: shop, namespace: prod, version: v1.33.1, staticAddresses: 2, controlPlane: {replicas: 1}, pools: [{name: md-0, replicas: 1}]}
sequences:
  served:
  - expect:
      within: 30m
      that:
        the cluster is healthy: healthy && machines.size() == 2
        the pool is full: inclusterippools[0].status.ipAddresses.free == 0 && ipaddressclaims.size() == 2
        each Node has the address of its claim: >-
          workload.nodes.all(n, ipaddresses.exists(a, a.name() == n.name() + '-0-0' && n.status.addresses.exists(x, x.address == a.spec.address)))
        CAPV says so: vspherevms.all(v, v.condition('IPAddressClaimed').status == 'True')
arms:
- kind: control
  steps:
  - served
  - remember: {old: "machines.filter(m, m.name().contains('-md-'))[0].name()", oldVMs: "vcenter.vms.map(vm, vm.name)"}
  - scale: {pool: md-0, by: 1}
  - expect:
      within: 5m
      holdsFor: 1h
      that:
        the third VM is cloned and stays off: vcenter.vms.exists(vm, !(vm.name in oldVMs) && !vm.poweredOn) && !healthy
        its claim is not bound: vspherevms.exists(v, v.condition('IPAddressClaimed').reason == 'WaitingForIPAddress')
        its Machine says why: machines.exists(m, m.says('waiting for IP address claims to be bound'))
      logs: [{from: ipam@v1.0.0, text: no address available, times: 5}]
  - patch: {resource: machines, name: $(old), merge: {metadata: {annotations: {cluster.x-k8s.io/delete-machine: "yes"}}}}
  - scale: {pool: md-0, by: -1}
  - served
  - expect: {that: {the released address went to the waiting VM: "machines.all(m, m.name() != old)"}}
  - patch: {resource: ipaddressclaims, version: v1beta1, merge: {metadata: {labels: {served-as: v1beta1}}}}
`

func TestAClusterOnStaticAddressesOutgrowsItsPool(t *testing.T) {
	t.Parallel()
	if result := mustRun(t, mustParse(t, staticAddresses, nil), "control", RunOptions{Seed: 1}); !result.Passed {
		t.Error(result)
	}
}
