formatVersion: 1
name: deletion-orphans-inaccessible-vm
title: A Machine that is deleted while its datastore is inaccessible leaves its VM behind
story:
  trigger: A Machine is deleted while vCenter cannot reach its VM's files.
  symptoms: >-
    CAPV does not find the VM by its UUID, takes it for gone, and removes its finalizer. The VM outlives its owner.
    CAPV's issue 2102 reports that vCenter does not find such a VM by its UUID.
params: {flavour: tkg}
world:
  flavour: $(flavour)
  clusters:
  - {name: shop, namespace: prod, version: v1.33.1, controlPlane: {replicas: 1}, pools: [{name: md-0, replicas: 1}]}
sequences:
  delete-a-worker:
  - remember: {doomed: "machines.filter(m, m.label('cluster.x-k8s.io/deployment-name') != '')[0].name()"}
  - delete: {resource: machines, name: $(doomed)}
  replaced: [expect: {within: 1h, that: {the Machine is replaced: "healthy && machines.all(m, m.name() != doomed)"}}]
  gone: [expect: {that: {its VM is gone: "vcenter.vms.all(vm, vm.name != doomed)"}}]
arms:
- kind: control
  steps:
  - datastore: {state: inaccessible}
  - advance: 5m
  - datastore: {state: normal}
  - delete-a-worker
  - replaced
  - gone
- kind: control # vm-operator finds the VM by its path, and waits.
  name: supervisor
  params: {flavour: supervisor}
  steps:
  - datastore: {state: inaccessible}
  - delete-a-worker
  - advance: 5m
  - datastore: {state: normal}
  - replaced
  - gone
- kind: reproduce # Any empty answer to the search will do, whatever its cause.
  name: empty-search
  breaks: [no-orphan-vm]
  steps:
  - callFault: {client: capv, method: FindByUuid, effect: empty}
  - delete-a-worker
  - advance: 5m
  - clearCallFaults: {}
  - replaced
  - expect: {holdsFor: 20m, that: {its VM stays: "vcenter.vms.exists(vm, vm.name == doomed)"}}
- kind: reproduce
  breaks: [no-orphan-vm]
  steps:
  - datastore: {state: inaccessible}
  - delete-a-worker
  - advance: 5m
  - datastore: {state: normal}
  - replaced
  - expect: {holdsFor: 2h, that: {its VM stays: "vcenter.vms.exists(vm, vm.name == doomed)"}}
