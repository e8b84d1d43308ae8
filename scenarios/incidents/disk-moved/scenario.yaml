# yaml-language-server: $schema=../../scenario.schema.json
formatVersion: 1
name: disk-moved
title: A volume no longer attaches, because Storage vMotion moved its disk with a node's VM
source: https://github.com/kubernetes-sigs/vsphere-csi-driver/issues/23
detector: disk-moved
story:
  trigger: A node's VM is moved to another datastore while a volume of the in-tree driver is attached. Later the pod moves.
  symptoms: Every attach fails, because the file is not found. The old node's VM still has the disk, under its own name.
  repair: Take the disk out of that VM, keeping the file, and move it back to the volume's path.
  try:
  - kubectl get events --field-selector reason=FailedAttachVolume
  - govc datastore.ls -ds datastore2 -R
  - govc tasks

params: {namespace: default, cluster: shop, pool: node, app: app, stuckFor: 2h}

world:
  flavour: plain
  clusters:
  - name: $(cluster)
    namespace: $(namespace)
    version: v1.33.1
    controlPlane: {replicas: 1}
    pools: [{name: $(pool), replicas: 1}]
    workloads: [{kind: Deployment, name: $(app), replicas: 1, volumes: 1}]

sequences:
  locate:
  - remember:
      node: workload.pods.filter(p, p.label('app') == '$(app)')[0].spec.nodeName
      disk: workload.persistentvolumes.filter(v, v.spec.claimRef.name == '$(app)-data0')[0].spec.vsphereVolume.volumePath
  storage-vmotion: [datastore: {add: datastore2}, migrateVM: {vm: $(node), datastore: datastore2}]
  move-the-pod: [cordon: {node: $(node)}, delete: {in: workload, resource: pods, where: "self.label('app') == '$(app)'"}]
  trigger:
  - locate
  - storage-vmotion
  - expect: {holdsFor: 10m, that: {nothing shows while the pod stays: healthy}}
  - remember: {moved: "vcenter.vms.named(node)[0].disks[0]"}
  - move-the-pod
  symptoms:
  - expect:
      within: 5m
      holdsFor: $(stuckFor)
      that:
        the attach fails: workload.events.exists(e, e.reason == 'FailedAttachVolume' && e.message.contains(disk + ' was not found'))
        the new pod cannot start: workload.pods.exists(p, p.label('app') == '$(app)' && p.status.phase == 'Pending')
        the disk is named after the old node: moved == '[datastore2] ' + node + '/' + node + '_1.vmdk' && moved in vcenter.disks
        that node's VM still lists it: moved in vcenter.vms.named(node)[0].disks
      logs: [{from: kube-controller-manager@v1.34.3, text: is already detached from node}]
  running:
  - expect:
      within: 5m
      that:
        the pod runs elsewhere: workload.pods.exists(p, p.label('app') == '$(app)' && p.spec.nodeName != node && p.status.phase == 'Running')
        it has the volume's disk: vcenter.vms.exists_one(vm, disk in vm.disks)

arms:
- {kind: control, name: drained-first, steps: [locate, move-the-pod, running, storage-vmotion, advance: 10m, running]}
- {kind: reproduce, steps: [trigger, symptoms], breaks: [no-lost-disk]}
- kind: repair
  params: {stuckFor: 20m}
  breaks: [no-lost-disk]
  steps:
  - trigger
  - symptoms
  - {disk: {move: $(moved), to: $(disk)}, fails: since it is locked}
  - disk: {detach: $(moved), vm: $(node)}
  - disk: {move: $(moved), to: $(disk)}
  - running
