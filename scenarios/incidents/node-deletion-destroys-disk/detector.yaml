formatVersion: 1
name: node-deletion-destroys-disk
cause: A node's VM was destroyed while a volume was attached to it. vSphere deletes a VM's plain disks with it, so the volume's data is gone.
# vCenter does not record which disks went with a VM, so even found is no proof. No advice here may destroy anything.
workaround: >-
  First search every datastore for the disk: Storage vMotion renames it into its VM's folder. Copy it back, or restore it from a backup,
  to the volume's path. To start empty meanwhile, give the application a new claim, and keep this one and its volume.
  In future, drain a node and wait for its volumes to detach before destroying its VM, or move to CSI, whose disks outlive a VM.
source: https://github.com/rancher/rancher/issues/18221
versions: {affected: The in-tree vSphere driver, fixed: First-class disks with keepAfterDeleteVm, of: [kcm]}
needs: [workload.persistentvolumes]
clear: No in-tree volume has lost its disk with a VM.
let:
  path: self.?spec.vsphereVolume.volumePath.orValue('')
  inUse: path != '' && !self.deleting() && self.?status.phase.orValue('') == 'Bound'
  file: path.substring(path.indexOf(']') + 1).trim()
  notFound: >-
    workload.events.filter(e, e.?reason.orValue('') in ['FailedAttachVolume', 'FailedMount'] && e.?message.orValue('').contains('was not found'))
  failures: notFound.filter(e, e.message.contains(file))
  # A node that works has the disk open, wherever its file now is.
  holders: >-
    workload.nodes.filter(n, n.condition('Ready').status == 'True' &&
      n.?status.volumesAttached.orValue([]).exists(v, v.name.contains(file)))
  held: collected(workload.nodes) && holders.exists(n, true)
  # CSI follows a migrated volume by its ID, and the path goes stale without harm.
  migrated: self.annotation('pv.kubernetes.io/migrated-to') != ''
  # A file that someone deleted or moved by itself has a task of its own.
  removed: >-
    collected(vcenter.tasks) && vcenter.tasks.exists(t, t.message == '' && t.target.contains(file) && t.method.matches('(?i)delete|move'))
  relocated: >-
    vcenter.tasks.filter(t, t.message == '' && t.method.matches('(?i)relocate|StorageVMotion|applyRecommendation') && since(t.at) <= self.age())
  # Storage vMotion keeps a disk's name, or numbers it after its VM.
  strays: >-
    vcenter.vms.filter(vm, vm.disks.exists(d, d.endsWith('/' + file.substring(file.lastIndexOf('/') + 1)) ||
      d.matches('_[0-9]+[.]vmdk$') && workload.nodes.named(vm.name).exists(n, true)))
  # Only a VM that the cluster knew can have had its volume.
  destroyed: >-
    vcenter.tasks.filter(t, t.method == 'VirtualMachine.destroy' && t.message == '' && since(t.at) <= self.age() &&
      (workload.nodes.named(t.target).exists(n, true) || workload.events.where('involvedObject.name', t.target).exists(e, true) ||
       collected(workload.log('kcm')) && workload.log('kcm', t.target).exists(l, true) ||
       collected(workload.log('cpi')) && workload.log('cpi', t.target).exists(l, true)))
  # The detector of moved disks speaks for these, as for one that a node holds.
  moved: >-
    collected(vcenter.tasks) && !known(destroyed).exists(t, true) && known(strays).exists(vm, known(workload.nodes).named(vm.name).size() > 0 &&
      relocated.exists(t, t.target == vm.name))
  lost: >-
    collected(workload.nodes) && collected(workload.events) && collected(vcenter.vms) && collected(vcenter.tasks) && !held && !migrated &&
    destroyed.exists(t, true) && !relocated.exists(t, true) && !strays.exists(vm, true)
  waiting: >-
    workload.pods.filter(p, p.namespace() == self.?spec.claimRef.namespace.orValue('') && p.?status.phase.orValue('') == 'Pending' &&
      p.?spec.volumes.orValue([]).exists(v, v.?persistentVolumeClaim.claimName.orValue('-') == self.?spec.claimRef.name.orValue('')))
rules:
  - each: workload.persistentvolumes
    when: inUse && !removed && !self.diskExists() && lost
    summary: The disk of PersistentVolume $(self.name()) is not at its path, and the VM of one of the cluster's nodes has been destroyed.
    objects: [self, waiting]
    evidence:
      - text: is Bound to $(path), which does not exist
      - of: destroyed
      - of: failures
  - each: workload.persistentvolumes
    when: inUse && !removed && !held && !moved && (!self.diskExists() || !collected(self.diskExists()) && failures.exists(e, true))
    verdict: suspected
    summary: The disk of PersistentVolume $(self.name()) is not found. Check whether a VM that had it attached was destroyed, or moved to another datastore.
    objects: [self, waiting]
    evidence:
      - text: is Bound to $(path)
      - of: failures
pasted:
  - anyOf:
      - [AttachVolume.Attach failed, kubevols, was not found]
      - [[AttachVolume.Attach failed, Failed to attach], .vmdk was not found]
    unless: [storage vMotion, svMotion, Storage DRS, storage migration, storage migrated, datastore migration]
    until: AttachVolume.Attach succeeded for volume \W*([\w.-]+)
    summary: The text shows an attach that fails because an in-tree volume's file is not at its path. It was destroyed, or only moved.
