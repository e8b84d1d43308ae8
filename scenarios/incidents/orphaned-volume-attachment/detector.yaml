formatVersion: 1
name: orphaned-volume-attachment
cause: >-
  A node was deleted before its volume was detached. The CSI driver needs that node to detach, and treats its absence as an error,
  so the VolumeAttachment stays and no other node can have the volume.
workaround: >-
  Check in vCenter that no VM lists the volume's disk. If one does, detach the disk from it and keep the file. Then remove the
  VolumeAttachment's finalizer. In future, wait for a node's VolumeAttachments to go before deleting it.
source: https://github.com/kubernetes-sigs/vsphere-csi-driver/issues/359
versions: {affected: vSphere CSI before its pull request 1879 (781 for guest clusters), fixed: v2.7.0, of: [csi]}
needs: [workload.volumeattachments]
clear: No VolumeAttachment is held by a node that is gone.
let:
  ours: self.?spec.attacher.orValue('') == 'csi.vsphere.vmware.com'
  name: self.?spec.nodeName.orValue('')
  failure: self.?status.detachError.message.orValue('')
  # A Node that is Ready has a VM, whatever the driver says.
  alive: known(workload.nodes).named(name).exists(n, n.condition('Ready').status == 'True')
  lostNode: >-
    ours && self.deleting() && !alive && (failure.matches("(node|virtual machine) wasn't found|has already been deleted") ||
      failure.matches('(?i)(node|csinode\\S*|virtualmachines\\S*) \\S+ not found'))
  # These fail before the driver looks for the node, or show that it found one.
  otherFault: failure.matches('incorrect user name|thumbprint|x509|connection refused|denied the request|Invalid configuration for device')
  itsNode: workload.nodes.named(name)
  nodeGone: "!itsNode.exists(n, true)"
  vmGone: >-
    !vcenter.vms.exists(vm, vm.name == name || itsNode.exists(n, n.?spec.providerID.orValue('').lowerAscii() == 'vsphere://' + vm.uuid.lowerAscii()))
  volumes: workload.persistentvolumes.named(self.?spec.source.persistentVolumeName.orValue(''))
  holders: vcenter.vms.filter(vm, volumes.exists(v, v.?spec.csi.volumeHandle.orValue('') in vm.diskIDs))
  waiting: >-
    workload.pods.filter(p, p.?status.phase.orValue('') == 'Pending' && p.age() > duration('10m') && p.?spec.volumes.orValue([]).exists(m,
      volumes.exists(v, v.?spec.claimRef.namespace.orValue('') == p.namespace() &&
        v.?spec.claimRef.name.orValue('') == m.?persistentVolumeClaim.claimName.orValue('-'))))
rules:
  - each: workload.volumeattachments
    when: lostNode && self.deletingFor() > duration('5m')
    confirm: nodeGone || vmGone
    summary: VolumeAttachment $(self.name()) has failed to detach for $(self.deletingFor()), because node $(name) is gone.
    objects: [self, waiting]
    evidence:
      - text: $(failure)
      - of: holders
        text: still lists the volume's disk, so detach that first
      - of: waiting
        text: has waited $(it.age()) for the volume
  - each: workload.volumeattachments
    when: lostNode && self.deletingFor() <= duration('5m')
    verdict: unknown
    summary: A detach from node $(name) fails because the node is not found, but not for long enough to judge.
    evidence: [text: $(failure)]
  - each: workload.volumeattachments
    when: ours && self.deletingFor() > duration('5m') && !lostNode && !otherFault && nodeGone
    verdict: unknown
    summary: VolumeAttachment $(self.name()) does not detach from node $(name), which is gone, but the driver does not give that as the reason.
    evidence: [text: "has been deleting for $(self.deletingFor()), with the error '$(failure)'"]
  # Kubernetes asks for the detach within six minutes of the pod's going, unless it has forgotten the attachment.
  - each: workload.volumeattachments
    when: ours && !self.deleting() && collected(workload.nodes) && collected(workload.pods) && nodeGone && waiting.size() > 0
    verdict: suspected
    summary: VolumeAttachment $(self.name()) names node $(name), which is gone. A pod waits for the volume, and no detach has been asked for.
    workaround: Check in vCenter that no VM lists the volume's disk. Then delete the VolumeAttachment.
    objects: [self, waiting]
    evidence: [text: 'names node $(name), which does not exist']
pasted:
  - anyOf:
      - - [DetachVolume.Detach failed, Detach Error, failed to detach, ControllerUnpublishVolume]
        - [wasn't found, has already been deleted, ManagedObjectNotFound]
      # In a guest cluster. For an attach the driver says "for the node".
      - [failed to get VirtualMachines for node, not found]
    except: [AttachVolume.Attach failed, ControllerPublishVolume]
    until: &detached
      - DetachVolume.Detach succeeded for volume \W*([\w.-]+)
      - (?:Volume detached successfully|ControllerUnpublishVolume successful for)\W+(?:volume ?ID\W+)?([\w-]+)
    summary: The text shows a detach that fails because the CSI driver cannot find the node or its VM.
  # The driver's own line is the same for an attach.
  - phrases: [failed to find VirtualMachine for node, wasn't found]
    except: [Attach Error]
    unless: [AttachVolume.Attach failed, ControllerPublishVolume, failed to attach, Empty nodeUUID observed, Empty List of Node VMs]
    until: *detached
    summary: The text shows the CSI driver failing on a node that it cannot find, and no sign of an attach.
