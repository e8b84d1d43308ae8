formatVersion: 1
name: remediation-loses-quorum
title: Remediating a control plane Machine that has joined etcd, but has no nodeRef, costs a cluster of one node its quorum
story:
  trigger: A control plane is upgraded while the cloud provider cannot reach vCenter, for longer than a health check waits for a Node.
  symptoms: >-
    The new Node gets no provider ID, so KubeadmControlPlane cannot name its etcd member. It lets the VM be destroyed, and the
    member stays. One of two members is no quorum, and the API server never comes back.
params: {nodes: 1, outage: 15m}
world:
  flavour: tkg
  images: [v1.33.1]
  clusters:
  - {name: shop, namespace: prod, version: v1.32.3, healthCheck: {nodeStartupTimeout: 10m}, controlPlane: {replicas: $(nodes)}}
sequences:
  upgrade-in-an-outage:
  - remember: {old: "machines.map(m, m.name())"}
  - link: {client: cloud-provider, condition: refuse}
  - upgrade: {version: v1.33.1}
  - expect: {within: 5m, that: {a new node has joined: workload.nodes.size() == $(nodes) + 1}}
  - remember: {new: "machines.filter(m, !(m.name() in old))[0].name()"}
  - advance: $(outage)
  - link: {client: cloud-provider, condition: healthy}
  upgraded: [expect: {within: 1h, that: {the upgrade ends: "healthy && machines.all(m, !(m.name() in old))"}}]
  remediated: [expect: {that: {its VM was destroyed: "vcenter.vms.all(vm, vm.name != new)"}}]
arms:
- kind: control
  name: short-outage
  params: {outage: 5m}
  steps: [upgrade-in-an-outage, upgraded]
- kind: control # Three of four members are a quorum, which removes the fourth.
  name: three-nodes
  params: {nodes: 3}
  steps: [upgrade-in-an-outage, remediated, upgraded]
- kind: reproduce
  breaks: [quorum]
  steps:
  - upgrade-in-an-outage
  - remediated
  - expect:
      holdsFor: 1h
      that:
        its member stays: etcdMembers.size() == 2 && etcdMembers.exists(m, m.name == new && !m.reachable)
        nothing replaces it: "!healthy && machines.map(m, m.name()) == old"
