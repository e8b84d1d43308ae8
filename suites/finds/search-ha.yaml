# yaml-language-server: $schema=../../scenarios/scenario.schema.json
formatVersion: 1
name: search-ha
title: The world of search, with an etcd that can spare a member, and pods to drain

world:
  flavour: tkg
  images: [v1.33.1+vmware.1]
  clusters:
  - name: shop
    namespace: prod
    version: v1.32.3+vmware.1
    healthCheck: {nodeStartupTimeout: 20m}
    controlPlane: {replicas: 3}
    pools: [{name: md-0, replicas: 2}]
    workloads:
    - {kind: StatefulSet, name: db, replicas: 1, volumes: 1}
    - {kind: Deployment, name: web, replicas: 2, disruptionBudget: {maxUnavailable: 1}}

arms:
- kind: control
  steps:
  - advance: 1h
  - expect: {that: {the world is healthy: healthy}}
