# yaml-language-server: $schema=../../../scenarios/scenario.schema.json
formatVersion: 1
name: healthy-life
title: A cluster is provisioned, scaled, upgraded and deleted

params: {flavour: tkg, class: "", owner: clusters, volumes: 0, old: v1.32.3+vmware.1, new: v1.33.1+vmware.1}

world:
  flavour: $(flavour)
  images: [$(new)]
  clusters:
  - name: shop
    namespace: prod
    absent: true
    class: $(class)
    version: $(old)
    controlPlane: {replicas: 1}
    pools: [{name: md-0, replicas: 1}]
    workloads: [{kind: StatefulSet, name: db, replicas: 1, volumes: $(volumes)}]

sequences:
  life:
  - provision: prod/shop
  - expect:
      within: 30m
      that:
        the cluster is provisioned: healthy && machines.size() == 2 && clusters[0].condition('Available').status == 'True'
  - scale: {pool: md-0, by: 1}
  - expect: {within: 30m, that: {a second worker joins: healthy && workload.nodes.size() == 3}}
  - scale: {pool: md-0, by: -1}
  - expect: {within: 30m, that: {one worker and its VM go: "healthy && workload.nodes.size() == 2 && vcenter.vms.filter(vm, !vm.template).size() == 2"}}
  - upgrade: {version: $(new)}
  - expect:
      within: 1h
      that:
        every node is replaced: healthy && workload.nodes.all(n, n.status.nodeInfo.kubeletVersion == '$(new)')
        the cluster is available: clusters[0].condition('Available').status == 'True'
        the old MachineSet is gone: machinesets.size() == 1
  - delete: {resource: $(owner)}
  - expect:
      within: 30m
      that:
        nothing of the cluster is left: >-
          clusters.size() + kubeadmcontrolplanes.size() + machinedeployments.size() + machinesets.size() +
          machines.size() + kubeadmconfigs.size() + machinehealthchecks.size() == 0
        its VMs are gone: vcenter.vms.all(vm, vm.template)

arms:
- {kind: control, name: tkg, steps: [life]}
- {kind: control, name: cluster-class, params: {flavour: supervisor, class: builtin-generic-v3.3.0, volumes: 1}, steps: [life]}
- {kind: control, name: tanzu-cluster, params: {flavour: supervisor, owner: tanzukubernetesclusters}, steps: [life]}
