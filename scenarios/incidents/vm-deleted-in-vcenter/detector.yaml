formatVersion: 1
name: vm-deleted-in-vcenter
cause: >-
  A node's VM was deleted in vCenter. CAPV never clones it again, and before v1.8.0 it records a terminal failure and
  stops reconciling.
workaround: >-
  Delete the Machine, so that it is replaced. If it stays, delete its VSphereMachine. Failing that, remove their finalizers
  and delete the leftover Node.
source: https://github.com/kubernetes-sigs/cluster-api-provider-vsphere/issues/1396
fix:
  related:
    - vspheremachines.named(self.namespace(), self.owner('VSphereMachine'))
    - vspheremachines.named(self.namespace(), self.owner('VSphereMachine')).map(m, machines.named(m.namespace(), m.owner('Machine')))
versions: {affected: Every version, fixed: "The failure is not terminal from CAPV v1.8.0, but the Machine must still be replaced", of: [capv]}
needs: [vspherevms]
clear: No VSphereVM has lost its VM to a deletion in vCenter.
let:
  uuid: self.?spec.biosUUID.orValue('').lowerAscii()
  name: self.name()
  terminal: self.failure().contains('Unable to find VM by BIOS UUID')
  reported: terminal || self.because('NotFoundByBIOSUUID').type != ''
  # CAPV says the same of a VM that is only inaccessible. That one may show no UUID, and its file's path as its name.
  survivors: >-
    (vcenter.vms.where('uuid', uuid) + vcenter.vms.where('uuid', uuid.upperAscii())).filter(vm, vm.uuid != '') +
    vcenter.vms.where('uuid', '').filter(vm, vm.name == name || vm.name.endsWith('/' + name + '.vmx'))
  gone: survivors.size() == 0
  # A VM with no UUID that no Machine accounts for could be this one, renamed.
  nameless: >-
    vcenter.vms.where('uuid', '').filter(vm, !vm.template &&
      !(collected(machines) && objects('management', 'machines').named(vm.name).size() > 0))
  # The inventory may be that of another vCenter.
  sameVCenter: >-
    vcenter.vms.exists(vm, vm.name == self.?spec.template.orValue('') || vm.name.startsWith(self.label('cluster.x-k8s.io/cluster-name') + '-')) ||
    collected(vcenter.host) && vcenter.host == self.?spec.server.orValue('')
  certain: nameless.size() == 0 && sameVCenter
  conclusion: "collected(vcenter.vms) ? 'It is gone from vCenter.' : 'It was deleted, or is only inaccessible.'"
  failedMachines: >-
    (machines + vspheremachines).filter(m, m.failure().contains('Unable to find VM by BIOS UUID') || m.because('NotFoundByBIOSUUID').type != '')
rules:
  - each: vspherevms
    when: reported && !self.deleting() && !(collected(vcenter.vms) && !certain)
    confirm: gone
    summary: CAPV cannot find the VM of $(name). $(conclusion)
    objects: [self, machines.named(name)]
    evidence:
      - of: "terminal ? [self] : []"
        text: "has failed: $(it.failure())"
      - of: self.because('NotFoundByBIOSUUID')
      - of: "collected(vcenter.vms) ? [self] : []"
        text: has the BIOS UUID $(uuid), which no VM in vCenter has
      - of: log('capv', 'Error state detected').filter(l, l.text.contains(self.owner('VSphereMachine')))
  - each: vspherevms
    when: reported && !self.deleting() && collected(vcenter.vms) && gone
    verdict: suspected
    summary: CAPV cannot find the VM of $(name). The inventory lacks it too, but may be another vCenter's, or has VMs with no UUID.
    workaround: Look for the VM in its own vCenter, among the inaccessible ones too, before you delete anything.
    evidence:
      - text: has the BIOS UUID $(uuid)
      - of: nameless
        text: shows no UUID
  - each: vspherevms
    when: reported && collected(vcenter.vms) && !gone
    verdict: risk
    summary: CAPV reports the VM of $(name) as missing, but vCenter has it. Deleting the Machine would abandon or destroy it.
    workaround: >-
      Make the VM accessible again. Before CAPV v1.8.0, then clear failureReason and failureMessage in the status of the
      VSphereVM and the Machine.
    evidence:
      - of: survivors
        text: is in the inventory, and $(it.connectionState)
  - each: vspherevms
    when: "!reported && !self.deleting() && uuid != '' && collected(vcenter.vms) && gone && certain"
    verdict: unknown
    summary: The inventory lacks the VM of $(name), but CAPV has not said so. It looks every ten minutes.
    evidence: [text: has the BIOS UUID $(uuid)]
  - each: site
    when: "!collected(vspherevms) && failedMachines.size() > 0"
    verdict: suspected
    summary: CAPV cannot find a VM. Its VSphereVM and vCenter's inventory show whether it was deleted, or is only inaccessible.
    objects: [failedMachines]
    evidence:
      - of: failedMachines.filter(m, m.failure() != '')
        text: "has failed: $(it.failure())"
      - of: failedMachines.map(m, m.because('NotFoundByBIOSUUID'))
pasted:
  # CAPV logs "VM not found by bios uuid" at the end of every deletion, so that is no sign.
  - anyOf: [Unable to find VM by BIOS UUID, [vm with bios uuid, not found], NotFoundByBIOSUUID]
    # Before v1.9 the VM's name ends the logger's.
    until: ['"VM found by bios uuid".*\bname"?[=:]"([^"]+)"', '/([\w.-]+)(?:: | "msg"=")vm found by bios uuid']
    summary: The text shows that CAPV cannot find a VM. One that is only inaccessible gives the same message.
