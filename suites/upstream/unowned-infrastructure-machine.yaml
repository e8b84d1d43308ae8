formatVersion: 1
name: unowned-infrastructure-machine
title: A VSphereMachine that nobody owns holds up its Cluster's deletion
source: https://github.com/kubernetes-sigs/cluster-api/issues/5483
story:
  trigger: A Cluster is deleted before the Machine controller has seen its newest Machine.
  symptoms: That Machine goes at once. Nothing deletes its VSphereMachine, for which the VSphereCluster waits.
world:
  flavour: tkg
  customReleases:
  - {component: capi, name: owning, from: v1.1.5, choices: {new-machine-finalizer: later}}
  - {component: capi, name: ownerless, from: v1.1.5, choices: {new-machine-finalizer: later, new-part-owner: nobody}}
  clusters:
  - {name: shop, namespace: prod, version: v1.33.1, controlPlane: {replicas: 1}, pools: [{name: md-0, replicas: 1}]}
sequences:
  delete-during-scale-up:
  - hold: capi/machine
  - scale: {pool: md-0, by: 1}
  - expect: {within: 1m, that: {the MachineSet has made a Machine: machines.size() == 3 && vspheremachines.size() == 3}}
  - delete: {resource: clusters}
  - expect: {within: 1m, that: {the deletion reaches the Machines: "machines.exists(m, m.deleting())"}}
  - resume: capi/machine
arms:
- kind: control # The MachineSet owns what it creates, which was upstream's fix.
  steps:
  - release: {capi: owning}
  - delete-during-scale-up
  - expect: {within: 15m, that: {everything goes: clusters.size() + vspheremachines.size() == 0}}
- kind: reproduce
  steps:
  - release: {capi: ownerless}
  - delete-during-scale-up
  - expect:
      within: 15m
      holdsFor: 30m
      that:
        the Machines are gone: machines.size() == 0
        one VSphereMachine was never deleted: vspheremachines.size() == 1 && !vspheremachines[0].deleting()
        nobody owns it: "!has(vspheremachines[0].metadata.ownerReferences)"
        the Cluster waits for its VSphereCluster: clusters[0].deleting() && vsphereclusters[0].deleting()
