formatVersion: 1
name: node-outlives-its-vm
title: The cloud provider never deletes the Node of a VM that is gone
source: https://github.com/kubernetes/cloud-provider-vsphere/issues/680
story:
  trigger: A node's VM is deleted in vCenter.
  symptoms: The cloud provider takes vCenter's answer that the VM is gone for an error, and asks again for ever.
world:
  flavour: tkg
  customReleases:
  - {component: cloud-provider, name: doubtful, choices: {missing-vm: retry}}
  clusters:
  - {name: shop, namespace: prod, version: v1.33.1, controlPlane: {replicas: 1}, pools: [{name: md-0, replicas: 1}]}
sequences:
  destroy-a-vm:
  - remember: {lost: "machines.filter(m, m.name().contains('-md-0-'))[0].name()"}
  - patch: {resource: vspherevms, name: $(lost), merge: {metadata: {annotations: {cluster.x-k8s.io/paused: ""}}}}
  - powerOff: $(lost)
  - advance: 1m
  - destroyVM: $(lost)
arms:
- kind: control
  steps:
  - destroy-a-vm
  - expect: {within: 5m, that: {its Node goes: "workload.nodes.all(n, n.name() != lost)"}}
- kind: reproduce
  steps:
  - release: {cloud-provider: doubtful}
  - destroy-a-vm
  - expect:
      within: 5m
      holdsFor: 15m
      that:
        its Node stays: workload.nodes.exists(n, n.name() == lost && n.condition('Ready').status == 'Unknown')
        vCenter has said that the VM is gone: vcenter.calls.exists(c, c.client == 'cloud-provider' && c.outcome == 'ManagedObjectNotFound')
