# yaml-language-server: $schema=../../scenario.schema.json
formatVersion: 1
name: inventory-path-missing
title: New Machines get no VM and no condition, because their folder has been renamed
source: https://github.com/kubernetes-sigs/cluster-api-provider-vsphere/issues/3651
detector: inventory-path-missing
story:
  trigger: Someone renames the folder that holds a pool's VMs. Later the pool is scaled up.
  symptoms: The new Machine stays in Provisioning. No condition and no event says why, only CAPV's log. Existing nodes are fine.
  repair: Give the folder its name back.
  try:
  - kubectl describe vspherevms -n $(namespace)
  - kubectl logs -n capv-system deploy/capv-controller-manager | grep 'not found'
  - govc find / -type f

params: {namespace: prod, cluster: shop, pool: md-0, workers: 1, nodes: 1 + $(workers), stuckFor: 30m}

world:
  flavour: tkg
  clusters:
  - {name: $(cluster), namespace: $(namespace), version: v1.33.1, controlPlane: {replicas: 1}, pools: [{name: $(pool), replicas: $(workers)}]}

sequences:
  move-the-pool-into-a-folder:
  - inventory: {create: /dc0/vm/kubernetes}
  - remember: {old: "vspheremachinetemplates.filter(t, t.cluster() == '$(namespace)/$(cluster)')[0].spec.template.spec"}
  - remember: {image: old.template, server: old.server, datacenter: old.datacenter, network: old.network}
  - create:
      object:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
        kind: VSphereMachineTemplate
        metadata: {name: in-a-folder, namespace: $(namespace)}
        spec: {template: {spec: {folder: /dc0/vm/kubernetes, template: $(image), server: $(server), datacenter: $(datacenter), network: $(network)}}}
  - patch: {resource: machinedeployments, name: $(cluster)-$(pool), merge: {spec: {template: {spec: {infrastructureRef: {name: in-a-folder}}}}}}
  - expect:
      within: 3h
      that:
        the workers are in the folder: >-
          healthy && machines.size() == $(nodes) &&
          vspherevms.all(v, !v.name().startsWith('$(cluster)-$(pool)-') || v.spec.folder == '/dc0/vm/kubernetes')
  rename: [inventory: {rename: /dc0/vm/kubernetes, to: k8s}]
  restore: [inventory: {rename: /dc0/vm/k8s, to: kubernetes}]
  rename-the-network: [inventory: {rename: /dc0/network/VM Network, to: vlan-20}]
  grow: [scale: {pool: $(pool), by: 1}]
  symptoms:
  - expect:
      within: 5m
      holdsFor: $(stuckFor)
      that:
        the new Machine gets no VM: machines.exists(m, m.status.phase == 'Provisioning') && vspherevms.exists(v, !has(v.spec.biosUUID))
        no object says why: (vspherevms + vspheremachines + machines).all(o, !o.says('folder'))
        the old nodes are fine: workload.nodes.filter(n, n.condition('Ready').status == 'True').size() == $(nodes)
      logs: [{from: capv@v1.17.0, text: "failed to reconcile VM: folder '/dc0/vm/kubernetes' not found", times: 5}]
  grown:
  - expect: {within: 25m, that: {"the cluster is healthy, with one more worker": healthy && machines.size() == $(nodes) + 1}}

arms:
- kind: control
  name: renamed-while-nothing-is-cloned
  steps:
  - rename-the-network
  - expect: {holdsFor: 30m, that: {running nodes do not need the name: healthy}}
  - inventory: {rename: /dc0/network/vlan-20, to: VM Network}
  - grow
  - grown
- kind: reproduce
  steps: [move-the-pool-into-a-folder, rename, grow, symptoms]
- kind: reproduce
  name: renamed-network
  steps:
  - rename-the-network
  - grow
  - expect:
      within: 5m
      holdsFor: $(stuckFor)
      that:
        this one reaches the Machine: machines.exists(m, m.says("network 'VM Network' not found"))
        vCenter gets no clone task: vcenter.tasks.all(t, t.method != 'CloneVM_Task')
- kind: repair
  params: {stuckFor: 10m}
  steps: [move-the-pool-into-a-folder, rename, grow, symptoms, restore, grown]

scaffold:
  needs: {addsWorker: true}
