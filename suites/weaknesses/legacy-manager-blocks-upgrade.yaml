formatVersion: 1
name: legacy-manager-blocks-upgrade
title: A cluster that skips from Cluster API v1.1.5 to v1.14.2 never upgrades its workers
story:
  trigger: Cluster API jumps from before server-side apply to v1.14.2, and then the cluster is upgraded.
  symptoms: >-
    The legacy field manager still owns the pool's old node-labels argument, so the topology controller's dry run
    has two arguments of that name, and is refused.
params: {born: v1.1.5}
world:
  flavour: supervisor
  releases: {capi: $(born)}
  images: [v1.33.1+vmware.1]
  clusters:
  - {name: shop, namespace: retail, version: v1.32.3+vmware.1, controlPlane: {replicas: 1}, pools: [{name: web, replicas: 1}]}
sequences:
  upgrade: [upgrade: {version: v1.33.1+vmware.1}]
arms:
- kind: control
  params: {born: v1.14.2}
  steps:
  - upgrade
  - expect: {within: 1h, that: {every node is new: "healthy && machines.all(m, m.spec.version == 'v1.33.1+vmware.1')"}}
- kind: reproduce
  steps:
  - release: {capi: v1.14.2}
  - upgrade
  - advance: 1h
  - expect:
      holdsFor: 2h
      that:
        the worker stays old: machines.exists(m, m.spec.version == 'v1.32.3+vmware.1' && m.metadata.name.startsWith('shop-web'))
      logs: [{from: capi@v1.14.2, text: kubeletExtraArgs name must be unique}]
# The Cluster no longer names the old image, so deleting it looks safe. The pool's template still does.
- kind: reproduce
  name: old-image-deleted
  steps:
  - restartVCenter: {downFor: 12m}
  - scale: {pool: web, by: 1}
  - release: {capi: v1.14.2}
  - upgrade
  - libraryItem: {delete: photon-kube-v1.32.3---vmware.1}
  - advance: 1h
  - expect:
      that:
        a Machine waits for the old image: machines.exists(m, m.condition('InfrastructureReady').message.contains('VirtualMachineImage photon-kube-v1.32.3'))
      logs: [{from: capi@v1.14.2, text: kubeletExtraArgs name must be unique}]
  - expect: {holdsFor: 2h, that: {neither it nor its replacement joins: workload.nodes.size() == 2}}
