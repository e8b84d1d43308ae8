formatVersion: 1
name: control-plane-leaks-parts
title: A KubeadmControlPlane that is interrupted while it creates a Machine leaves that Machine's parts behind
story:
  trigger: The manager ends, or loses a reply, after it has created a Machine's parts and before it has created the Machine.
  symptoms: The control plane scales as asked. The parts stay, owned by it, and no Machine refers to them.

params: {leakedMachines: 0, leakedConfigs: 0}

world:
  flavour: tkg
  clusters:
  - {name: shop, namespace: prod, version: v1.33.1, controlPlane: {replicas: 1}, pools: [{name: md-0, replicas: 1}]}

sequences:
  count:
  - expect: {within: 30m, that: {it has scaled: healthy && machines.size() == 4}}
  - expect:
      holdsFor: 25m
      that:
        the count of VSphereMachines: vspheremachines.size() == 4 + $(leakedMachines)
        the count of KubeadmConfigs: kubeadmconfigs.size() == 4 + $(leakedConfigs)

arms:
- kind: control
  name: crash-after-the-machine
  steps:
  - crash: {component: kubeadm-control-plane, afterWrite: {resource: machines, verb: create}}
  - scale: {pool: control-plane, to: 3}
  - count
- kind: control # A MachineSet removes such parts.
  name: workers
  steps:
  - crash: {component: capi, afterWrite: {resource: vspheremachines, verb: create}}
  - scale: {pool: md-0, to: 3}
  - count
- kind: reproduce
  params: {leakedMachines: 1, leakedConfigs: 1}
  steps:
  - crash: {component: kubeadm-control-plane, afterWrite: {resource: kubeadmconfigs, verb: create}}
  - scale: {pool: control-plane, to: 3}
  - count
- kind: reproduce
  name: lost-reply
  params: {leakedMachines: 1}
  steps:
  - advance: 1m
  - link: {client: kubeadm-control-plane, to: management, condition: lose-reply}
  - scale: {pool: control-plane, to: 3}
  - count
