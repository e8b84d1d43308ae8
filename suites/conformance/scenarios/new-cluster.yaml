# yaml-language-server: $schema=../../../scenarios/scenario.schema.json
formatVersion: 1
name: new-cluster
title: A cluster is provisioned and upgraded

world:
  flavour: tkg
  images: [v1.34.1]
  clusters:
  - {name: shop, namespace: prod, absent: true, version: v1.33.1, controlPlane: {replicas: 1}, pools: [{name: md-0, replicas: 1}]}

# Unlike in healthy-life it is not deleted, where the pods' garbage collector races the end of the control plane.
arms:
- kind: control
  steps:
  - provision: prod/shop
  - expect: {within: 30m, that: {both Nodes are initialised: "healthy && workload.nodes.filter(n, has(n.spec.providerID)).size() == 2"}}
  - upgrade: {version: v1.34.1}
  - expect: {within: 1h, that: {both are replaced: "healthy && workload.nodes.all(n, n.status.nodeInfo.kubeletVersion == 'v1.34.1')"}}
