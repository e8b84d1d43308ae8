formatVersion: 1
name: disk-invisible-to-guest
cause: >-
  The node finds a volume's device by the disk's UUID, which vSphere tells a guest only if its VM has disk.EnableUUID. Without it
  the attach succeeds, and every mount fails.
workaround: >-
  Drain the node, power its VM off, set disk.EnableUUID to TRUE and power it on. Give the setting to the other nodes, and to the
  template or tool that makes them.
source: https://github.com/kubernetes-sigs/vsphere-csi-driver/issues/2954
versions: {affected: Every version, fixed: Not a defect, of: [csi]}
needs: [workload.pods]
clear: No pod waits for a disk that its node cannot find.
let:
  name: self.?spec.nodeName.orValue('')
  # A StatefulSet's earlier pods had the same name.
  failures: >-
    self.events().filter(e, e.?reason.orValue('') in ['FailedMount', 'FailedMapVolume'] && since(e.?lastTimestamp.orValue('')) <= self.age() &&
      e.?message.orValue('').matches('disk: \\S+ not attached to node|(?i:could not find attached VMDK)'))
  stuck: >-
    self.?status.phase.orValue('') == 'Pending' && !self.deleting() && name != '' &&
    self.?spec.volumes.orValue([]).exists(v, has(v.persistentVolumeClaim) || has(v.ephemeral) || has(v.vsphereVolume)) && failures.size() > 0
  vms: >-
    vcenter.vms.filter(vm, vm.name == name || known(workload.nodes).named(name).exists(n, vm.uuid != '' &&
      vm.uuid.lowerAscii() in [n.?spec.providerID.orValue('').lowerAscii().replace('vsphere://', ''), n.?status.nodeInfo.systemUUID.orValue('').lowerAscii()]))
rules:
  # A disk takes a moment to appear in a healthy guest.
  - each: workload.pods
    when: stuck && self.age() <= duration('5m')
    verdict: unknown
    summary: Node $(name) does not find a disk of pod $(self.name()), but not for long enough to judge.
    evidence: [of: failures]
  - each: workload.pods
    when: stuck
    confirm: vms.exists(vm, !vm.diskUUIDEnabled)
    summary: Node $(name) cannot find a disk of pod $(self.name()), because its VM lacks disk.EnableUUID.
    unconfirmed: Node $(name) cannot find a disk that is attached for pod $(self.name()). Check disk.EnableUUID on its VM.
    objects: [self, vms]
    evidence:
      - of: failures
      - of: vms.filter(vm, !vm.diskUUIDEnabled)
        text: does not have disk.EnableUUID
  - each: workload.pods
    when: stuck && collected(vms.exists(vm, !vm.diskUUIDEnabled))
    verdict: suspected
    summary: Node $(name) cannot find a disk of pod $(self.name()), and vCenter shows no VM of it that lacks disk.EnableUUID.
    workaround: >-
      If disk.EnableUUID was set while the VM ran, power it off and on. If the VM does not list the volume's disk, delete the
      VolumeAttachment, so that it is attached again. Otherwise look for the disk in the guest's /dev/disk/by-id.
    objects: [self, vms]
    evidence:
      - of: failures
      - of: vms
        text: lists $(it.disks)
pasted:
  - anyOf:
      - ["NotFound desc = disk:", not attached to node]
      - could not find attached VMDK
    until: [Started container, 'MountVolume.MountDevice succeeded for volume \W*([\w.-]+)']
    summary: The text shows a node that cannot find the device of an attached disk. The usual cause is a missing disk.EnableUUID.
