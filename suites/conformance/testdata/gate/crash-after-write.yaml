formatVersion: 1
name: crash-after-write
world:
  flavour: tkg
  clusters: [{name: shop, namespace: prod, version: v1.33.1, controlPlane: {replicas: 1}, pools: [{name: md, replicas: 1}]}]
arms:
- kind: control
  steps:
  - crash: {component: capv, afterWrite: {resource: vspherevms, verb: create}}
  - scale: {pool: md, by: 1}
  - expect:
      within: 1m
      holdsFor: 9s
      that:
        the write has landed: created.vspherevms.size() == 1
        capv has not begun the clone: vcenter.tasks.size() == 0
        its container waits: pods.exists(p, p.name().startsWith('capv-') && p.condition('Ready').status == 'False')
  - expect: {within: 20m, that: {the Node joins: healthy && workload.nodes.size() == 3}}
