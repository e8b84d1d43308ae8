formatVersion: 1
name: cluster-deletion
title: A deleted cluster leaves nothing behind
world:
  flavour: tkg
  clusters: [{name: shop, namespace: prod, version: v1.33.1, controlPlane: {replicas: 1}}]
arms:
- kind: control
  steps:
  - delete: {resource: clusters}
  - expect:
      within: 10m
      that:
        the cluster is gone: clusters.size() + vsphereclusters.size() == 0
        its Secrets are gone: secrets.all(s, s.namespace() != 'prod')
        its VM is gone: vcenter.vms.all(vm, vm.template)
