formatVersion: 1
name: lagging-watches
world:
  flavour: tkg
  clusters: [{name: shop, namespace: prod, version: v1.33.1, controlPlane: {replicas: 1}, pools: [{name: md, replicas: 1}]}]
arms:
- kind: control
  steps:
  - cacheLag: {component: capv, resource: vspheremachines, by: 2m}
  - scale: {pool: md, by: 1}
  - expect: {within: 1m, that: {there is a VSphereMachine: created.vspheremachines.size() == 1}}
  - expect: {holdsFor: 119s, that: {capv has not seen it: created.vspherevms.size() == 0}}
  - expect: {within: 2s, that: {capv acts as soon as it does: created.vspherevms.size() == 1}}
  - cacheLag: {component: capv, by: 0s}
  - expect: {within: 20m, that: {the Node joins: healthy && workload.nodes.size() == 3}}
