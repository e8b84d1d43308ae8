# yaml-language-server: $schema=../../scenario.schema.json
formatVersion: 1
name: duplicate-machinesets
title: A MachineDeployment creates several MachineSets for one template while its cache lags
source: https://github.com/kubernetes-sigs/cluster-api/issues/13649
detector: duplicate-machinesets
story:
  trigger: A pool is rolled out while Cluster API's cache of MachineSets lags by more than the 10 seconds that it waits.
  symptoms: The pool gets a new MachineSet at each retry, and each of them clones VMs, beyond what maxSurge allows.
  repair: Let the cache catch up. Cluster API then scales the surplus MachineSets down.
  try:
  - kubectl get machinesets,machines -n $(namespace)
  - kubectl logs -n capi-system deploy/capi-controller-manager | grep 'after creation'

params: {namespace: prod, cluster: shop, pool: md-0, workers: 1, lag: 35s, impatient: v1.9.0, fixed: v1.14.2, nodes: 1 + $(workers)}

world:
  flavour: tkg
  releases: {capi: $(impatient)}
  clusters:
  - {name: $(cluster), namespace: $(namespace), version: v1.33.1, controlPlane: {replicas: 1}, pools: [{name: $(pool), replicas: $(workers)}]}

sequences:
  lag: [cacheLag: {component: capi, resource: machinesets, by: $(lag)}]
  roll-out: # As clusterctl alpha rollout restart does.
  - remember: {asked: string(timestamp(int(now)))}
  - patch: {resource: machinedeployments, namespace: $(namespace), name: $(cluster)-$(pool), merge: {spec: {rollout: {after: $(asked)}}}}
  symptoms:
  - expect:
      within: 5m
      holdsFor: 10s
      that:
        one rollout has made several MachineSets: created.machinesets.size() >= 2
        there are more Machines than maxSurge allows: machines.size() > $(nodes) + 1
      logs: [{from: capi@$(impatient), text: after creation, times: 2}]
  rolled-once:
  - expect:
      within: 30m
      holdsFor: 10m
      that:
        the cluster is healthy: healthy
        the rollout took one MachineSet: created.machinesets.size() == 1
        each worker was replaced once: created.machines.size() == $(workers)

arms:
- kind: control
  name: within-the-wait
  params: {lag: 5s}
  steps: [lag, roll-out, rolled-once]
- kind: control
  name: named-by-hash # Before v1.4.0 the retry picks the same name. A new label rolls the pool there.
  steps:
  - release: {capi: v1.3.0}
  - lag
  - patch: {resource: machinedeployments, namespace: $(namespace), name: $(cluster)-$(pool), merge: {spec: {template: {metadata: {labels: {team: a}}}}}}
  - expect: {within: 1m, logs: [{from: capi@v1.3.0, text: already exists}]}
  - rolled-once
- kind: reproduce
  breaks: [max-surge]
  steps: [lag, roll-out, symptoms]
- kind: repair
  breaks: [max-surge]
  steps:
  - lag
  - roll-out
  - symptoms
  - cacheLag: {component: capi, by: 0s}
  - expect:
      within: 30m
      holdsFor: 10m
      that:
        the cluster is healthy: healthy
        one MachineSet has all the workers: machinesets.filter(s, s.spec.replicas > 0).size() == 1
- kind: fixed-release
  steps: [release: {capi: $(fixed)}, lag, roll-out, rolled-once]
