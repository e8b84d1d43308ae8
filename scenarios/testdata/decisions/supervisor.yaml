formatVersion: 1
name: supervisor-decisions
title: Each arm shows a defect of vm-operator or the topology controller that no built-in release has
world:
  flavour: supervisor
  customReleases:
  - {component: capi, name: hasty, choices: {changed-template: patch, pool-upgrade: at-once, uncached-topology: go-on}}
  - {component: vm-operator, name: flawed, choices: {library-error: empty, power-on: at-once, missing-vm: deploy-again, failed-deletion: gone}}
  releases: {vm-operator: flawed}
  images: [v1.33.1+vmware.1]
  clusters:
  - name: shop
    namespace: prod
    version: v1.32.3+vmware.1
    controlPlane: {replicas: 1}
    pools: [{name: workers, replicas: 1, volumes: [{name: scratch, mountPath: /scratch}]}]
arms:
- kind: control
  name: topology
  steps:
  - release: {capi: hasty}
  - patch: {resource: tanzukubernetesclusters, json: [{op: add, path: /spec/topology/nodePools/0/labels, value: {tier: web}}]}
  - expect:
      within: 5m
      holdsFor: 5m
      that:
        the template changes: kubeadmconfigtemplates.exists(t, t.kubeletArg('node-labels').contains('tier=web'))
        nothing is rolled out: created.machines.size() == 0
  - hold: kubeadm-control-plane
  - upgrade: {version: v1.33.1+vmware.1}
  - expect: {within: 2m, that: {the pool does not wait: "machinedeployments[0].spec.template.spec.version == 'v1.33.1+vmware.1'"}}
- kind: control
  name: vm-operator
  breaks: [no-orphan-vm]
  steps:
  - remember: {worker: "machines.filter(m, m.name().contains('-workers-'))[0].name()"}
  - link: {client: vm-operator, condition: refuse}
  - expect: {within: 11m, that: {an outage deletes the images: virtualmachineimages.size() == 0}}
  - link: {client: vm-operator, condition: healthy}
  - expect: {within: 11m, that: {they return: virtualmachineimages.size() == 2}}
  - hold: cns
  - scale: {pool: workers, by: 1}
  - expect:
      within: 5m
      that: {a VM boots without its volume: "vcenter.vms.exists(vm, vm.name != worker && vm.name.contains('-workers-') && vm.poweredOn && vm.disks.size() == 0)"}
  - resume: cns
  - expect: {within: 30m, that: {it joins: healthy}}
  - hold: capi # Its health check would replace the Machine first.
  - hold: vm-operator
  - powerOff: $(worker)
  - destroyVM: $(worker)
  - resume: vm-operator
  - expect: {within: 11m, that: {the VM is deployed again: "vcenter.vms.exists(vm, vm.name == worker)"}}
  - callFault: {method: Destroy_Task, effect: fail-task}
  - delete: {resource: machines, name: $(worker)}
  - resume: capi
  - expect: {within: 30m, that: {the VM is left behind: "healthy && machines.all(m, m.name() != worker) && vcenter.vms.exists(vm, vm.name == worker)"}}
- kind: control
  name: uncached-topology
  steps:
  - release: {capi: hasty}
  - cacheLag: {component: capi, resource: machinedeployments, by: 30s}
  - remember: {pool: "tanzukubernetesclusters[0].spec.topology.nodePools[0]"}
  - patch:
      resource: tanzukubernetesclusters
      json:
      - {op: add, path: /spec/topology/nodePools/-, value: $(pool)}
      - {op: replace, path: /spec/topology/nodePools/1/name, value: more}
      - {op: replace, path: /spec/topology/nodePools/1/replicas, value: 0}
  - expect: {within: 1m, that: {the pool is created twice: created.machinedeployments.size() > 1}}
