# yaml-language-server: $schema=../../scenarios/scenario.schema.json
formatVersion: 1
name: identity-secret-stays
title: A deleted cluster's identity Secret stays Terminating, because CAPV read it from a stale cache
story:
  trigger: A new cluster is deleted before CAPV's cache shows the finalizer that it has put on the Secret. It needs a real CAPV.
  symptoms: The VSphereCluster goes. The Secret keeps CAPV's finalizer, which nothing will remove.

params: {secret: "secrets.filter(s, s.namespace() == 'prod' && s.name() == 'shop')"}

world:
  flavour: tkg
  clusters: [{name: shop, namespace: prod, absent: true, version: v1.33.1, controlPlane: {replicas: 1}}]

sequences:
  create-and-delete:
  - provision: prod/shop
  - expect: {within: 10m, that: {CAPV holds the Secret: "$(secret).exists(s, has(s.metadata.finalizers))"}}
  - delete: {resource: clusters}
  - expect: {within: 10m, that: {the cluster is gone: clusters.size() + vsphereclusters.size() == 0}}

arms:
- kind: control
  steps: [create-and-delete, expect: {within: 1m, that: {the Secret is gone: "$(secret).size() == 0"}}]
- kind: reproduce
  steps:
  - cacheLag: {component: capv, resource: secrets, by: 1m}
  - create-and-delete
  - cacheLag: {component: capv, resource: secrets, by: 0s}
  - restart: capv
  - expect: {holdsFor: 1h, that: {the Secret stays: "$(secret).exists(s, s.deleting())"}}
