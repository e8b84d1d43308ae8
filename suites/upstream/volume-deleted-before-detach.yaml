formatVersion: 1
name: volume-deleted-before-detach
title: A volume that is deleted before its detach can never be detached
source: https://github.com/kubernetes-sigs/vsphere-csi-driver/issues/502
story:
  trigger: A claim and its pod are deleted together, and the provisioner gets to the volume before the attacher.
  symptoms: >-
    CNS unregisters the volume, and then fails to delete its attached disk. The detach no longer finds the volume.
    The PersistentVolume and its VolumeAttachment stay, and the VM keeps the disk.
world:
  flavour: tkg
  customReleases:
  - {component: csi, name: hasty, from: v2.0.0, choices: {attached-volume: delete}}
  clusters:
  - name: shop
    namespace: prod
    version: v1.33.1
    controlPlane: {replicas: 1}
    pools: [{name: md-0, replicas: 1}]
    workloads: [{kind: StatefulSet, name: db, replicas: 1, volumes: 1}]
sequences:
  delete-claim-and-pod:
  - volumeDeletion: unregister-first
  - callFault: {method: DetachDisk_Task, effect: slow-task, delay: 1m, times: 1}
  - delete: {in: workload, resource: persistentvolumeclaims}
  - delete: {in: workload, resource: statefulsets}
  - expect: {within: 2m, that: {the claim goes: workload.persistentvolumeclaims.size() == 0}}
arms:
- kind: control # The provisioner waits for the detach, which was upstream's fix.
  steps:
  - delete-claim-and-pod
  - expect: {holdsFor: 30s, that: {the detach takes its time: "vcenter.vms.exists(vm, vm.disks.size() == 1)"}}
  - expect:
      within: 2m
      that:
        the volume goes: workload.persistentvolumes.size() + vcenter.firstClassDisks.size() == 0
        no task fails: vcenter.tasks.all(t, t.fault == '')
- kind: reproduce
  steps:
  - release: {csi: hasty}
  - delete-claim-and-pod
  - expect:
      within: 2m
      holdsFor: 30m
      that:
        the PersistentVolume stays: workload.persistentvolumes[0].status.phase == 'Released'
        the detach does not find it: workload.volumeattachments[0].status.detachError.message.contains('could not be found')
        the VM keeps the disk: vcenter.vms.exists(vm, vm.disks.size() == 1)
