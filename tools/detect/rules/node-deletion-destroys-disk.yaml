formatVersion: 1
name: node-deletion-destroys-disk
cause: A node's VM was destroyed while a volume was attached to it. vSphere deletes a VM's plain disks with it, so the volume's data is gone.
workaround: >-
  Restore the file from a backup, at the same path. Without one, delete the claim and its pods and create the claim again, empty.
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
  # A file that someone deleted or moved by itself has a task of its own.
  removed: >-
    collected(vcenter.tasks) && vcenter.tasks.exists(t, t.message == '' && t.target.contains(file) && t.method.matches('(?i)delete|move'))
  destroyed: >-
    vcenter.tasks.filter(t, t.method == 'VirtualMachine.destroy' && t.message == '' && since(t.at) <= self.age())
  waiting: >-
    workload.pods.filter(p, p.namespace() == self.?spec.claimRef.namespace.orValue('') && p.?status.phase.orValue('') == 'Pending' &&
      p.?spec.volumes.orValue([]).exists(v, v.?persistentVolumeClaim.claimName.orValue('-') == self.?spec.claimRef.name.orValue('')))
rules:
  - each: workload.persistentvolumes
    when: inUse && !removed && !self.diskExists() && destroyed.exists(t, true)
    summary: The disk of PersistentVolume $(self.name()) is gone, and a VM has been destroyed since the volume was made.
    objects: [self, waiting]
    evidence:
      - text: is Bound to $(path), which does not exist
      - of: destroyed
      - of: failures
  - each: workload.persistentvolumes
    when: inUse && !removed && (!self.diskExists() || !collected(self.diskExists()) && failures.exists(e, true))
    verdict: suspected
    summary: The disk of PersistentVolume $(self.name()) is not found. Check whether a VM that had it attached was destroyed, or moved to another datastore.
    objects: [self, waiting]
    evidence:
      - text: is Bound to $(path)
      - of: failures
pasted:
  - phrases: [AttachVolume.Attach failed, kubevols, was not found]
    summary: The text shows an attach that fails because an in-tree volume's file is gone.
