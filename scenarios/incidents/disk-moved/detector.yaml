formatVersion: 1
name: disk-moved
cause: >-
  Storage vMotion or Storage DRS moved a node's VM while an in-tree volume was attached. The disk went into the VM's folder and
  took its name, and the PersistentVolume still has the old path.
workaround: >-
  Keep that VM: destroying it would destroy the disk. Find which of its disks is the volume's, by its size and contents. Stop the pod,
  take the disk out of the VM keeping the file, and move it back to the volume's path. In future, turn Storage DRS off for the nodes,
  and drain one before moving its storage.
source: https://github.com/kubernetes-sigs/vsphere-csi-driver/issues/23
versions: {affected: The in-tree vSphere driver, fixed: First-class disks on vSphere 7.0 Update 3, of: [kcm]}
needs: [workload.persistentvolumes]
clear: No in-tree volume's disk has been moved from its path.
let:
  path: self.?spec.vsphereVolume.volumePath.orValue('')
  file: path.substring(path.indexOf(']') + 1).trim()
  # A node that works has the disk open, so it cannot have been deleted.
  holders: >-
    known(workload.nodes).filter(n, n.condition('Ready').status == 'True' &&
      n.?status.volumesAttached.orValue([]).exists(v, v.name.contains(file)))
  failures: >-
    known(workload.events).filter(e, e.?reason.orValue('') == 'FailedAttachVolume' && e.?message.orValue('').contains(file) &&
      e.message.matches('was not found|failed to get VolumeID from volumeMigrationService'))
  # CSI follows a migrated volume by its ID once it has registered the disk, and the path then goes stale without harm.
  byPath: self.annotation('pv.kubernetes.io/migrated-to') == '' || holders.size() == 0 && failures.size() > 0
  absent: path != '' && !self.deleting() && self.?status.phase.orValue('') == 'Bound' && !self.diskExists() && byPath
  tasks: known(vcenter.tasks).filter(t, t.message == '' && since(t.at) <= self.age())
  relocated: tasks.filter(t, t.method.matches('(?i)relocate|StorageVMotion|applyRecommendation'))
  movedByHand: tasks.filter(t, t.method.matches('(?i)[.]move') && t.target.contains(file))
  nodeVMs: >-
    vcenter.vms.filter(vm, known(workload.nodes).named(vm.name).size() > 0 ||
      known(workload.nodes).where('spec.providerID', 'vsphere://' + vm.uuid).size() > 0)
  # Storage vMotion keeps a disk's name, or numbers it after its VM.
  keepers: >-
    nodeVMs.filter(vm, vm.disks.exists(d, d.endsWith('/' + file.substring(file.lastIndexOf('/') + 1)) || d.matches('_[0-9]+[.]vmdk$') &&
      (relocated.exists(t, t.target == vm.name) ||
       holders.exists(n, n.name() == vm.name || n.?spec.providerID.orValue('') == 'vsphere://' + vm.uuid))))
  # Then a numbered disk may be another one, and the volume's may have gone with that VM.
  nodeDestroyed: >-
    tasks.exists(t, t.method == 'VirtualMachine.destroy' &&
      (known(workload.nodes).named(t.target).size() > 0 || known(workload.events).where('involvedObject.name', t.target).size() > 0))
  waiting: >-
    workload.pods.filter(p, p.namespace() == self.?spec.claimRef.namespace.orValue('') && p.?status.phase.orValue('') == 'Pending' &&
      p.?spec.volumes.orValue([]).exists(v, v.?persistentVolumeClaim.claimName.orValue('-') == self.?spec.claimRef.name.orValue('')))
rules:
  - each: workload.persistentvolumes
    when: absent && keepers.size() > 0 && (holders.size() > 0 || !nodeDestroyed)
    summary: >-
      The disk of PersistentVolume $(self.name()) has left its path, and VM $(known(keepers).map(vm, vm.name)) has a disk that was moved.
      No attach can succeed, and destroying that VM would destroy the data.
    objects: &objects [self, keepers, waiting]
    evidence: &evidence
      - text: is Bound to $(path), which does not exist
      - of: keepers
        text: lists $(it.disks)
      - of: holders
        text: reports the volume as attached
      - of: relocated.filter(t, known(nodeVMs).exists(vm, vm.name == t.target)) + movedByHand
      - of: failures
  - each: workload.persistentvolumes
    when: absent && (holders.size() > 0 || movedByHand.size() > 0 || known(keepers).size() > 0)
    verdict: suspected
    summary: The disk of PersistentVolume $(self.name()) is not at its path, and was probably moved. Search each datastore for it.
    objects: *objects
    evidence: *evidence
signs:
  notAtItsPath:
    - [AttachVolume.Attach failed, .vmdk was not found]
    - [Failed to attach, .vmdk was not found]
    - [Failed to attach disk, kubevols, Invalid configuration for device]
    - failed to get VolumeID from volumeMigrationService
  storageMoved: [storage vMotion, svMotion, Storage DRS, storage migration, storage migrated, datastore migration]
  attached: AttachVolume.Attach succeeded
pasted:
  - when: notAtItsPath.after(attached).size() > 0 && storageMoved.size() > 0
    summary: The text speaks of moving storage, and shows an attach that does not find an in-tree volume's file.
    evidence: [of: notAtItsPath.last(), of: storageMoved.last()]
