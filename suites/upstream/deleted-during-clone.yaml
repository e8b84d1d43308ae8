formatVersion: 1
name: deleted-during-clone
title: A Machine that is deleted during its clone leaves its VM behind
source: https://github.com/kubernetes-sigs/cluster-api-provider-vsphere/issues/235
story:
  trigger: A pool is scaled up, and down again while the clone runs.
  symptoms: The deletion takes no account of the clone's task, finds no VM, and ends. Then the clone does.
world:
  flavour: tkg
  customReleases:
  - {component: capv, name: hasty, choices: {delete-during-clone: ignore}}
  clusters:
  - {name: shop, namespace: prod, version: v1.33.1, controlPlane: {replicas: 1}, pools: [{name: md-0, replicas: 1}]}
sequences:
  up-and-down:
  - remember: {old: "machines.map(m, m.name())"}
  - callFault: {method: CloneVM_Task, effect: slow-task, delay: 2m}
  - scale: {pool: md-0, by: 1}
  - awaitCall: {client: capv, method: CloneVM_Task, within: 1m}
  - advance: 5s
  - remember: {brief: "machines.filter(m, !(m.name() in old))[0].name()"}
  - patch: {resource: machines, name: $(brief), merge: {metadata: {annotations: {cluster.x-k8s.io/delete-machine: ""}}}}
  - scale: {pool: md-0, by: -1}
arms:
- kind: control
  steps:
  - up-and-down
  - expect: {within: 30s, holdsFor: 1m, that: {the deletion waits for the clone: "vspherevms.exists(v, v.deleting()) && vcenter.tasks.size() == 0"}}
  - expect:
      within: 2m
      that:
        the Machine goes: machines.size() == 2
        so does its VM: vcenter.vms.all(vm, vm.name != brief) && vcenter.tasks.exists(t, t.method == 'Destroy_Task')
- kind: reproduce
  breaks: [no-orphan-vm]
  steps:
  - release: {capv: hasty}
  - up-and-down
  - expect: {within: 30s, that: {the Machine goes before the clone ends: machines.size() == 2 && vcenter.tasks.size() == 0}}
  - expect: {within: 2m, holdsFor: 20m, that: {its VM comes and stays: "vcenter.vms.exists(vm, vm.name == brief)"}}
