# yaml-language-server: $schema=../../scenarios/scenario.schema.json
formatVersion: 1
name: search
title: The world in which real Cluster API and CAPV are explored

params: {absent: false, addresses: 12, old: v1.32.3+vmware.1, new: v1.33.1+vmware.1}

world:
  flavour: tkg
  images: [$(new)]
  clusters:
  - name: shop
    namespace: prod
    absent: $(absent)
    version: $(old)
    staticAddresses: $(addresses)
    healthCheck: {nodeStartupTimeout: 20m}
    controlPlane: {replicas: 1}
    pools: [{name: md-0, replicas: 1}]

arms:
- kind: control
  steps:
  - advance: 1h
  - expect: {that: {the world is healthy: healthy}}
