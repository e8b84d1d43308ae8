formatVersion: 1
name: snapshot-blocks-detach
cause: A snapshot of a node's VM includes a volume's disk. vSphere refuses to remove a disk that is part of a snapshot, so the volume cannot leave the node.
workaround: Delete the VM's snapshots. The next try of the detach, within five minutes, succeeds. Keep node VMs out of snapshot-based backups.
source: https://github.com/kubernetes-sigs/vsphere-csi-driver/issues/478
fix: {flags: --snapshot NAME, note: NAME is the snapshot that nobody needs any more., related: snapshotted}
versions: {affected: Every version, fixed: A limit of vSphere, of: [csi]}
needs: [workload.volumeattachments]
clear: No detach is refused because of a snapshot.
let:
  name: self.?spec.nodeName.orValue('')
  failure: self.?status.detachError.message.orValue('')
  refusal: "'Invalid configuration for device|part of a snapshot'"
  failing: self.?spec.attacher.orValue('') == 'csi.vsphere.vmware.com' && self.deleting() && failure != ''
  ids: "(collected(workload.nodes) ? workload.nodes.named(name) : []).map(n, n.?spec.providerID.orValue('').lowerAscii())"
  vms: vcenter.vms.filter(vm, vm.name == name || 'vsphere://' + vm.uuid.lowerAscii() in ids)
  snapshotted: vms.filter(vm, vm.snapshots.size() > 0)
  # The node's own VM decides, even where only some VMs were collected.
  bare: vms.exists(vm, vm.snapshots.size() == 0)
  # A guest cluster's driver only times out. The refusal is in its Supervisor and in vCenter's tasks.
  inSupervisor: >-
    cnsnodevmattachments.filter(a, a.deleting() && a.name().startsWith(name + '-') && a.?status.error.orValue('').matches(refusal))
  tasks: vcenter.tasks.filter(t, t.target == name && t.message.matches(refusal) && since(t.at) < duration('15m'))
  refused: >-
    failure.matches(refusal) || failure.contains('Watch on virtualmachine') && (inSupervisor.exists(a, true) || tasks.exists(t, true))
  # These fail before vSphere is asked to detach.
  otherFault: failure.matches("incorrect user name|thumbprint|x509|connection refused|denied the request|Time out to update|(not|wasn't) found")
  inTree: >-
    known(workload.log('kcm', 'Invalid configuration for device')).within(duration('5m'))
      .filter(l, l.text.contains('DetachVolume.Detach failed') && l.text.contains('vsphere-volume'))
  waiting: machines.filter(m, m.deleting() && m.?status.nodeRef.name.orValue('') == name)
rules:
  - each: workload.volumeattachments
    when: failing && refused && self.deletingFor() > duration('5m')
    confirm: "!(collected(bare) && bare) && snapshotted.size() > 0"
    summary: vSphere has refused for $(self.deletingFor()) to detach a volume from node $(name), as it does when the VM has a snapshot.
    objects: [self, waiting]
    evidence:
      - text: $(failure)
      - of: snapshotted
        text: "has the snapshots: $(it.snapshots.join(', '))"
      - of: tasks
      - of: waiting
        text: has been deleting for $(it.deletingFor())
  - each: workload.volumeattachments
    when: failing && self.deletingFor() <= duration('5m') && failure.matches(refusal)
    verdict: unknown
    summary: vSphere refuses a detach from node $(name), but not for long enough to judge. A backup removes its snapshot when it ends.
    evidence: [text: $(failure)]
  - each: workload.volumeattachments
    when: failing && self.deletingFor() > duration('5m') && !refused && !otherFault && !(collected(bare) && bare) && snapshotted.size() > 0
    verdict: unknown
    summary: A detach from node $(name) keeps failing, and its VM has a snapshot, but the error does not blame that.
    evidence: [text: $(failure)]
  # The in-tree driver has no VolumeAttachments.
  - each: cluster
    when: inTree.size() > 0
    verdict: suspected
    summary: vSphere refuses to detach an in-tree volume, as it does when the VM has a snapshot.
    evidence: [of: inTree]
pasted:
  - anyOf:
      - [[failed to detach, DetachVolume.Detach failed, Error detaching volume, Detach Error], Invalid configuration for device]
      - [Cannot remove virtual disk, part of a snapshot]
    except: [AttachVolume.Attach failed, failed to attach]
    until:
      - DetachVolume.Detach succeeded for volume \W*([\w.-]+)
      - (?:Volume detached successfully|ControllerUnpublishVolume successful for)\W+(?:volume ?ID\W+)?([\w-]+)
    summary: The text shows a detach that vSphere refuses, as it does when the VM has a snapshot.
