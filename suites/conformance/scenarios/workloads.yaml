# yaml-language-server: $schema=../../../scenarios/scenario.schema.json
formatVersion: 1
name: workloads
title: Workloads are rolled out, deleted, and evicted from a lost node

world:
  flavour: tkg
  clusters:
  - name: shop
    namespace: prod
    version: v1.33.1
    controlPlane: {replicas: 1}
    pools: [{name: md-0, replicas: 2}]
    workloads:
    - {kind: StatefulSet, name: db, replicas: 1, volumes: 1}
    - {kind: DaemonSet, name: agent}
    - kind: Deployment
      name: web
      replicas: 2
      disruptionBudget: {maxUnavailable: 1}
      # Short enough for a binary's eviction controller to be waited for.
      tolerations: [{key: node.kubernetes.io/unreachable, effect: NoExecute, tolerationSeconds: 5}]

arms:
- kind: control
  name: rollouts
  steps:
  - remember: {before: "workload.pods.map(p, p.metadata.uid)"}
  - expect: {holdsFor: 1m, that: {no pod is replaced without a change: "workload.pods.all(p, p.metadata.uid in before && !p.deleting())"}}
  - patch: {in: workload, resource: deployments, name: web, merge: {spec: {replicas: 3, template: {metadata: {labels: {build: two}}}}}}
  # The pod must move. On its old node, it would race the real controller's detach.
  - remember: {node: "workload.nodes.filter(n, n.name().contains('md-0') && n.name() != workload.volumeattachments[0].spec.nodeName)[0].name()"}
  - patch:
      in: workload
      resource: statefulsets
      name: db
      merge: {spec: {replicas: 2, template: {spec: {nodeSelector: {kubernetes.io/hostname: $(node)}}, metadata: {labels: {build: two}}}}}
  - patch: {in: workload, resource: daemonsets, name: agent, merge: {spec: {template: {metadata: {labels: {build: two}}}}}}
  - expect:
      within: 15m
      that:
        every pod is replaced: "healthy && workload.pods.all(p, !(p.label('app') in ['web', 'db', 'agent']) || p.label('build') == 'two')"
        the new replica has a volume: workload.volumeattachments.size() == 2
- kind: control
  name: deletions
  steps:
  - delete: {in: workload, resource: deployments, name: web, propagation: Foreground}
  - delete: {in: workload, resource: daemonsets, name: agent, propagation: Orphan}
  - delete: {in: workload, resource: persistentvolumeclaims}
  - expect: {holdsFor: 1m, that: {a claim in use stays: workload.persistentvolumeclaims.size() == 1}}
  - delete: {in: workload, resource: statefulsets, name: db}
  - create: {in: workload, object: {apiVersion: v1, kind: Namespace, metadata: {name: scratch}}}
  - create: {in: workload, object: {apiVersion: v1, kind: ConfigMap, metadata: {name: note, namespace: scratch}}}
  - delete: {in: workload, resource: namespaces, name: scratch}
  - expect:
      within: 15m
      that:
        only the orphans are left: "workload.pods.all(p, !(p.label('app') in ['web', 'db'])) && workload.pods.exists(p, p.label('app') == 'agent')"
        the volume and its disk are gone: workload.persistentvolumes.size() + vcenter.firstClassDisks.size() == 0
        the namespace is gone: workload.namespaces.all(n, n.name() != 'scratch')
- kind: control
  name: lost-node
  steps:
  - delete: {in: workload, resource: statefulsets, name: db}
  - expect: {within: 5m, that: {no volume is attached: workload.volumeattachments.size() == 0}}
  - remember: {node: "workload.pods.filter(p, p.label('app') == 'web')[0].spec.nodeName"}
  - link: {client: kubelet, node: $(node), condition: refuse}
  - expect:
      within: 3m
      that:
        its pod is evicted: workload.pods.exists(p, p.label('app') == 'web' && p.spec.nodeName == node && p.deleting())
        and replaced: workload.pods.filter(p, p.label('app') == 'web' && p.spec.nodeName != node && p.status.phase == 'Running').size() == 2
  - link: {client: kubelet, node: $(node), condition: healthy}
  - expect: {within: 5m, that: {the node comes back: "healthy && workload.pods.all(p, !p.deleting())"}}
  - delete: {resource: machines, name: $(node)}
  - expect: {within: 15m, that: {its daemon's pod is collected: "healthy && workload.pods.all(p, p.spec.nodeName != node)"}}
