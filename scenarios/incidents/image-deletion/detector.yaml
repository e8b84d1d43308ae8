formatVersion: 1
name: image-deletion
order: 2
cause: vm-operator's webhook looks a VM's image up whenever its volumes change, and denies the change if the image has left the content library.
workaround: Put the image back in the content library under its old name, and restart vm-operator.
source: Broadcom knowledge base, "vSphere Kubernetes Cluster Node Stuck Deleting, Failed to Detach Volumes due to Missing Virtual Machine Image"
fix:
  flags: --rename-from ITEM
  note: ITEM is the library item's present name. If the item was deleted, use --import-from with a copy of the image instead.
  related: [image, deploymentsOf('vmop')]
versions:
  affected: vSphere with Tanzu 7.0, and vm-operator up to vSphere 8.0 U1
  fixed: vm-operator v1.8.1, vSphere 8.0 U2
  seen: imageTags('vmop').map(tag, 'vm-operator ' + tag)
needs: [virtualmachines, virtualmachineimages]
clear: No VirtualMachine has a volume that cannot move because vm-operator checks its missing image.
let:
  # Until December 2021 the webhook left out "hardware version".
  denial: "'error validating image (hardware version )?for PVC'"
  logged: log('vmop', 'error validating image').matching(denial)
  image: "self.?spec.imageName.orValue('') != '' ? self.spec.imageName : self.?spec.image.name.orValue('')"
  allImages: known(objects('management', 'virtualmachineimages')) + known(objects('management', 'clustervirtualmachineimages'))
  # Since v1alpha2 a VM may also give an image's display name.
  lacksImage: >-
    !self.deleting() && image != '' &&
    !(allImages.named(image) + allImages.where('status.name', image)).exists(i, i.namespace() in ['', self.namespace()])
  complaint: self.because('VirtualMachineImageNotFound')
  certain: >-
    complaint.reason != '' ||
    complete(virtualmachineimages) && (self.apiVersion.endsWith('/v1alpha1') || complete(clustervirtualmachineimages))

  attachments: workload.volumeattachments.where('spec.nodeName', self.name())
  detachErrors: known(attachments).filter(a, a.deleting()).map(a, known(a.?status.detachError.message.orValue('')))
  # The lookup went in v1.8.1, before any API version but v1alpha1 was served.
  releases: known(imageTags('vmop'))
  checksImage: >-
    detachErrors.exists(e, e.matches(denial)) || self.apiVersion.endsWith('/v1alpha1') &&
    !(releases.size() > 0 && releases.all(tag, tag.matches(r'^v?1\.(8\.[1-9]|9\.|[1-9]\d\.)')))
  # The driver has changed the VM and waits for its status, or vSphere refuses.
  pastTheWebhook: >-
    detachErrors.exists(e, e.matches('Watch on virtualmachine|observed Error|Invalid configuration for device|part of a snapshot')) &&
    !detachErrors.exists(e, e.matches(denial))
  # The webhook looks the image up only if a claim remains, so the last one can always leave.
  detachDenied: self.?spec.volumes.orValue([]).filter(v, has(v.persistentVolumeClaim)).size() >= 2 && !pastTheWebhook
  # The driver loses the error of a denied attach, and times out. One that it "observed" on the VM is from past the webhook.
  failing: >-
    attachments.filter(a, a.deleting() ? detachDenied && a.?status.detachError.message.hasValue() :
      !a.?status.attached.orValue(false) && a.?status.attachError.message.hasValue() &&
      !known(a.status.attachError.message).contains('observed Error'))
  # The guest's CSI driver retries one request for 4 minutes.
  stuckAttachments: "failing.filter(a, (a.deleting() ? a.deletingFor() : a.age()) >= duration('5m'))"

  # CAPV has named VMs after the Machine and after the VSphereMachine.
  awaiting: >-
    (machines.named(self.name()) + known(machines).where('spec.infrastructureRef.name', self.name()).filter(m, m.name() != self.name()))
      .filter(m, detachDenied && m.namespace() == self.namespace() && m.deleting() && m.because('WaitingForVolumeDetach').reason != '')
  waited: >-
    since(known(awaiting).map(m, [m.?status.deletion.waitForNodeVolumeDetachStartTime.orValue(''),
      m.because('WaitingForVolumeDetach').lastTransitionTime, m.metadata.deletionTimestamp]).flatten().filter(at, at != '').first().orValue(''))
  # Kubernetes forces a detach after 6 minutes.
  stuckMachines: awaiting.filter(m, waited >= duration('10m'))

  # A workload cluster repeats the webhook's refusal.
  deniedAttachments: >-
    known(workload.volumeattachments).filter(a, !collected(virtualmachines) && (a.deleting() || !a.?status.attached.orValue(false)) &&
      known(a.deleting() ? a.?status.detachError.message.orValue('') : a.?status.attachError.message.orValue('')).matches(denial))
  deniedLines: "collected(virtualmachines) ? [] : [known(workload.log('csi', 'error validating image')).matching(denial).within(duration('20m')).last()].unwrapOpt()"

  imageRows: (known(virtualmachineimages) + known(clustervirtualmachineimages)).filter(i, i.partial())
  rowsWithoutImage: >-
    known(virtualmachines).filter(vm, vm.partial() && imageRows.size() > 0 && collected(vm.?spec.imageName.hasValue()) &&
      vm.?spec.imageName.hasValue() && collected(vm.?status.powerState.hasValue()) && vm.?status.powerState.hasValue() &&
      imageRows.named(vm.spec.imageName).size() + known(imageRows.where('status.name', vm.spec.imageName)).size() +
        known(imageRows.where('status.imageName', vm.spec.imageName)).size() == 0)
  deletingRows: known(machines.where('status.phase', 'Deleting')).filter(m, m.partial())
rules:
  - each: virtualmachines
    when: lacksImage && checksImage && (stuckMachines.size() > 0 || stuckAttachments.size() > 0)
    confirm: certain
    summary: >-
      Image $(image) is gone from the content library, and a node still runs on it.
      vm-operator's webhook looks the image up whenever that VM's volumes change, so it denies the change and the volumes cannot move.
    unconfirmed: A node's volumes cannot move, as happens when its image is gone. Check that $(image) exists.
    objects: [self, stuckMachines, stuckAttachments]
    evidence:
      - {when: complaint.reason != '', text: $(complaint.message)}
      - {when: complaint.reason == '' && certain, text: "uses image $(image), which does not exist"}
      - {of: stuckMachines, text: has waited $(waited) for its volumes to detach}
      - of: stuckAttachments.first()
        text: &error "$(it.deleting() ? it.status.detachError.message : it.status.attachError.message)"
      - of: logged.filter(l, l.text.replace('\\', '').replace('"', '').contains(image + ' not found')).last()
  - each: virtualmachines
    when: lacksImage && checksImage && certain && (awaiting.size() > 0 || failing.size() > 0)
    verdict: unknown
    continue: true
    summary: A VirtualMachine's image is missing and its volumes are due to move, but not for long enough to judge. Look again in 10m.
  - each: virtualmachines
    when: lacksImage && checksImage && certain
    verdict: risk
    summary: >-
      Image $(image) is missing. A vm-operator that checks it will refuse to attach a volume to its VMs,
      or to detach one of several, so the next rollout may stall.
  - each: deniedAttachments
    when: "true"
    verdict: suspected
    summary: &denied vm-operator's webhook denies volume changes because it cannot find a VM's image. The volumes cannot move until the image is back.
    evidence: [text: *error]
  - each: deniedLines
    when: "true"
    verdict: suspected
    summary: *denied
signs:
  denied: [[error validating image, for PVC, not found]]
  imageMissing: [[Failed to get VirtualMachineImage, not found], "Failed to get VirtualMachineImage:", "Failed to get the VM's image",
    "Reason: VirtualMachineImageNotFound"]
  detachAwaited: [Waiting for node volumes to be detached, WaitingForVolumeDetach, Time out to update VirtualMachines]
pasted:
  - when: denied.size() > 0 || imageMissing.size() + rowsWithoutImage.size() > 0 && detachAwaited.size() + deletingRows.size() > 0
    needs: machines
    summary: >-
      A VM's image cannot be found, and volumes do not move.
      vm-operator's webhook looks the image up whenever a VM's volumes change, and denies the change if it is gone.
    evidence: [of: denied.last(), of: imageMissing.last(), of: rowsWithoutImage.first(), of: detachAwaited.last(), of: deletingRows.first()]
