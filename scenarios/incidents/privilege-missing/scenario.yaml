# yaml-language-server: $schema=../../scenario.schema.json
formatVersion: 1
name: privilege-missing
title: Machines neither come nor go, because CAPV's account may not clone or delete a VM
source: https://github.com/kubernetes-sigs/cluster-api-provider-vsphere/issues/1310
detector: privilege-missing
story:
  trigger: Someone tightens the role of CAPV's account in vCenter. Later one worker is deleted and another added.
  symptoms: The old VM is powered off and stays, with its finalizers. The new one is never cloned. No error names the privilege.
  repair: Grant the privileges.
  try:
  - kubectl describe vspherevms -n $(namespace)
  - govc tasks

params:
  namespace: prod
  cluster: shop
  pool: md-0
  workers: 1
  nodes: 1 + $(workers)
  stuckFor: 30m
  denied: Permission to perform this operation was denied

world:
  flavour: tkg
  clusters:
  - {name: $(cluster), namespace: $(namespace), version: v1.33.1, controlPlane: {replicas: 1}, pools: [{name: $(pool), replicas: $(workers)}]}

sequences:
  tighten: [denyPrivilege: VirtualMachine.Inventory.Delete, denyPrivilege: Resource.AssignVMToPool]
  grant: [grantPrivilege: VirtualMachine.Inventory.Delete, grantPrivilege: Resource.AssignVMToPool]
  ordinary-work:
  - remember: {doomed: "machines.filter(m, m.label('cluster.x-k8s.io/deployment-name') != '')[0].name()"}
  - scale: {pool: $(pool), by: 1}
  - delete: {resource: machines, name: $(doomed)}
  symptoms:
  - expect:
      within: 10m
      holdsFor: $(stuckFor)
      that:
        the old VSphereVM keeps its finalizer: >-
          vspherevms.exists(v, v.name() == doomed && v.deleting() && v.because('DeletionFailed').message.contains('$(denied)'))
        its VM is off, and stays: vcenter.vms.exists(vm, vm.name == doomed && !vm.poweredOn)
        the new one is not cloned: vspherevms.exists(v, v.because('CloningFailed').message.contains('$(denied)'))
        vCenter's tasks show no failure: vcenter.tasks.all(t, t.fault == '')
        the VSphereCluster looks well: vsphereclusters.all(c, c.condition('VCenterAvailable').status == 'True')
      logs: [{from: capv@v1.17.0, text: "failed to destroy VM: ServerFaultCode: $(denied)", times: 5}]
  recovered:
  - expect:
      within: 30m
      that:
        the Machine is replaced, and there is one more: healthy && machines.size() == $(nodes) + 1 && vcenter.vms.all(vm, vm.name != doomed)

arms:
- kind: control
  name: a-privilege-that-capv-does-not-use
  steps: [{denyPrivilege: VirtualMachine.State.CreateSnapshot, mayMiss: true}, ordinary-work, recovered]
- kind: reproduce
  steps: [tighten, ordinary-work, symptoms]
- kind: reproduce
  name: denied-lookup
  steps:
  - denyPrivilege: System.View
  - scale: {pool: $(pool), by: 1}
  - expect:
      within: 10m
      holdsFor: $(stuckFor)
      that:
        the new Machine gets no VM: machines.exists(m, !has(m.spec.providerID)) && vcenter.tasks.size() == 0
        no object says why: (vspherevms + vspheremachines + machines).all(o, !o.says('$(denied)'))
      logs: [{from: capv@v1.17.0, text: error finding object by uuid, times: 5}]
- kind: repair
  params: {stuckFor: 10m}
  steps: [tighten, ordinary-work, symptoms, grant, recovered]

scaffold:
  needs: {addsWorker: true}
