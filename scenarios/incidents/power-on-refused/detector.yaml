formatVersion: 1
name: power-on-refused
cause: vCenter refuses to power a VM on, because of admission control, a resource limit or a missing privilege.
workaround: >-
  Add or free capacity, or grant the privilege. CAPV then powers on the VM that it has. A replacement Machine would be refused too.
source: https://github.com/rancher/rancher/issues/25425
versions: {affected: Every version, fixed: Not a defect, of: [capv]}
needs: [vspherevms]
clear: No VSphereVM is waiting for a power-on that vCenter refuses.
let:
  # A locked or missing disk and a disconnected host also fail a power-on, and are other faults.
  refusal: >-
    '(?i)insufficient|(not|no) [a-z ]*(sufficient|enough)|admission|permission to perform|NoPermission|licen[sc]e|NoCompatibleHost|no host is compatible|affinity rule'
  otherFault: "'(?i)lock|not found|unable to access|disconnected|communicate|EOF|connection|timeout|deadline'"
  failures: self.conditions().filter(c, c.reason in ['TaskFailure', 'PoweringOnFailed'] && c.message != '')
  # The reason flickers between retries. Only the older form of the condition quotes the task, so that one decides.
  troubles: >-
    self.conditions().filter(c, c.reason in ['TaskFailure', 'TaskFailed', 'PoweringOn', 'PoweringOnFailed'] &&
      (c.message == '' && failures.size() == 0 || c.message.matches(refusal)))
  waiting: "!self.deleting() && troubles.size() > 0"
  attempts: vcenter.tasks.filter(t, t.target == self.name() && t.method.lowerAscii().contains('poweron'))
  refused: >-
    attempts.filter(t, (t.fault + ' ' + t.message).matches(refusal) && !attempts.exists(later, later.at > t.at && later.fault == ''))
  clones: vcenter.vms.named(self.name()).filter(vm, !vm.poweredOn)
  lasting: >-
    !self.?status.ready.orValue(false) && self.age() > duration('5m') ||
    troubles.exists(c, since(c.lastTransitionTime) > duration('5m')) ||
    collected(vcenter.tasks) && refused.exists(t, since(t.at) > duration('5m'))
  keptOff: >-
    known(virtualmachines).filter(vm, !vm.deleting() && vm.age() > duration('10m') &&
      vm.?spec.powerState.orValue('').lowerAscii() == 'poweredon' && vm.?status.powerState.orValue('').lowerAscii() == 'poweredoff')
  # A clone can fail in the same words, so a failed task counts only if its VM exists.
  confirmed: >-
    !collected(vcenter.vms) && troubles.exists(c, c.reason == 'PoweringOnFailed' && c.message != '') ||
    clones.size() > 0 && (troubles.exists(c, c.message != '') || refused.size() > 0)
rules:
  - each: vspherevms
    when: waiting && lasting
    confirm: confirmed
    summary: The VM of $(self.name()) stays off, because vCenter refuses to power it on.
    objects: [self, machines.named(self.name())]
    evidence:
      - of: self.condition('VMProvisioned')
      - of: refused
      - of: clones
        text: exists and is powered off
  - each: vspherevms
    when: waiting && !lasting && troubles.exists(c, c.message != '')
    verdict: unknown
    summary: vCenter has just refused a task for $(self.name()). It is too early to tell whether that will last.
    evidence: [of: troubles]
  - each: vspherevms
    when: "!self.deleting() && !waiting && failures.exists(c, !c.message.matches(otherFault)) && clones.size() > 0"
    verdict: unknown
    summary: The VM of $(self.name()) is off after a failed task, for a reason that this detector does not know.
    evidence: [of: failures]
  - each: site
    when: keptOff.size() > 0
    verdict: unknown
    summary: A Supervisor's VirtualMachine should be on, and is off. Its events and vCenter's tasks say why.
    objects: [keptOff]
    evidence: [{of: keptOff, text: is powered off}]
pasted:
  - anyOf:
      - [Insufficient resources to satisfy, failover level]
      - [in the parent resource pool, [is insufficient, are insufficient]]
      - [host does not have sufficient, resources to satisfy the reservation]
      - [Admission check failed for, [cpu resource, memory resource]]
      - [[PoweringOnFailed, failed to trigger power on op], [insufficient, license, Permission to perform this operation was denied]]
      - [Permission to perform this operation was denied, "reason: PoweringOnFailed"]
    except: CloningFailed
    # Before v1.9 the VM's name ends the logger's.
    until: ['"VM is powered on".*\bname"?[=:]"([^"]+)"', '/([\w.-]+)(?:: | "msg"=")powered on"']
    summary: The text shows vCenter refusing a VM for want of resources, a licence or a privilege.
