formatVersion: 1
name: restart-forgets-shut-down-node
title: A controller manager that starts while vCenter's searches are empty deletes a shut-down Node, and strands its disk
story:
  trigger: A node is off, and the controller manager restarts while vCenter finds no VM by any search.
  symptoms: >-
    The in-tree provider cannot rediscover the VM, so the Node is deleted and its detach only claims success.
    The node comes back with the disk, which the pod's new node then cannot attach.
world:
  flavour: plain
  releases: {kube-controller-manager: v1.11.5}
  clusters:
  - name: vim
    namespace: default
    version: v1.11.5
    controlPlane: {replicas: 1}
    pools: [{name: node, replicas: 1}]
    workloads: [{kind: Deployment, name: app, replicas: 1, volumes: 1}]
sequences:
  all-is-undone: [advance: 15m, clearCallFaults: {}, powerOn: vim-node-0, advance: 20m]
arms:
- kind: control
  steps:
  - advance: 1m
  - powerOff: vim-node-0
  - {callFault: {method: "Find*", effect: empty}, mayMiss: true} # It remembers the VM, and does not search.
  - all-is-undone
  - expect: {within: 10m, that: {the pod runs: healthy}}
- kind: reproduce
  steps:
  - advance: 1m
  - powerOff: vim-node-0
  - callFault: {method: "Find*", effect: empty}
  - restart: kube-controller-manager
  - all-is-undone
  - expect:
      holdsFor: 2h
      that:
        the pod cannot start: workload.pods.exists(p, p.label('app') == 'app' && p.status.phase == 'Pending')
        its old node holds the disk: vcenter.vms.exists(vm, vm.name == 'vim-node-0' && vm.poweredOn && vm.disks.size() == 1)
      logs: [{from: kube-controller-manager@v1.11.5, text: is already detached from node}]
