formatVersion: 1
name: privilege-missing
cause: vCenter accepts the login and denies a call, because the account lacks a privilege on some object. The error does not say which.
workaround: >-
  Grant the privilege. vCenter's events may name it, under "Privilege check failed", and govc permissions.ls shows the account's roles on an object.
  CAPV tries again within about 17 minutes, or at once if it is restarted.
source: https://github.com/kubernetes-sigs/cluster-api-provider-vsphere/issues/1310
versions: {affected: Every version, fixed: Not a defect, of: [capv]}
needs: [vspherevms]
clear: No VSphereVM is waiting for a lookup, a clone or a deletion that vCenter denies.
let:
  # vCenter's words, those of its storage services, and govmomi's for a distributed switch that it may not read.
  denial: "'Permission to perform this operation was denied|NoPermission|privilege required for'"
  # A denied power-on is power-on-refused, and a failed task may be one unless there is no VM to power on.
  powerOn: >-
    self.because('PoweringOnFailed').reason != '' ||
    self.because('TaskFailure').reason != '' && !self.deleting() && !(collected(vcenter.vms) && vcenter.vms.named(self.name()).size() == 0)
  complaints: self.conditions().filter(c, c.message.matches(denial))
  # A reconcile that keeps failing logs at least every 1000 seconds. A denied session check is session-leak's.
  denials: log('capv', 'Reconciler error').within(duration('20m')).matching(denial).filter(l, !l.text.contains('power on op'))
  logged: >-
    denials.filter(l, l.text.matches(self.name() + '([^a-z0-9.-]|$)') &&
      self.conditions().all(c, !c.type.endsWith('Provisioned') || c.message.matches(denial) || since(c.lastTransitionTime) >= since(l.at)))
  waiting: self.deleting() || !self.?status.ready.orValue(false)
  denied: complaints.size() > 0 && !powerOn || waiting && logged.size() > 0
  lasting: >-
    self.deleting() ? self.deletingFor() > duration('5m') :
    waiting && self.age() > duration('5m') || complaints.exists(c, since(c.lastTransitionTime) > duration('5m'))
  complaining: >-
    (known(vspheremachines) + known(machines)).filter(m, m.because('PoweringOnFailed').reason == '' &&
      m.conditions().exists(c, c.reason in ['CloningFailed', 'DeletionFailed'] && c.message.matches(denial)))
  # The attacher clears these once a call succeeds.
  attachments: >-
    known(workload.volumeattachments).filter(a, a.deleting() ?
      a.?status.detachError.message.orValue('').matches(denial) && a.deletingFor() > duration('5m') :
      a.?status.attachError.message.orValue('').matches(denial) && a.age() > duration('5m'))
rules:
  - each: vspherevms
    when: denied && lasting && self.deleting()
    summary: VSphereVM $(self.name()) has kept its finalizer for $(self.deletingFor()), because vCenter denies CAPV the deletion of its VM.
    workaround: >-
      Grant CAPV's account VirtualMachine.Interact.PowerOff and VirtualMachine.Inventory.Delete on the VM's folder, and any privilege that a clone lacks.
      Do not remove the finalizer: that leaves the VM behind.
    objects: &objects [self, machines.named(self.name())]
    evidence: &evidence [of: complaints, of: logged]
  - each: vspherevms
    when: denied && lasting
    summary: vCenter denies CAPV a call that VSphereVM $(self.name()) needs.
    objects: *objects
    evidence: *evidence
  - each: vspherevms
    when: denied
    verdict: unknown
    summary: vCenter has just denied a call for $(self.name()). It is too early to tell whether that will last.
    evidence: *evidence
  - each: cluster
    when: attachments.size() > 0
    summary: vCenter denies the CSI driver a call that it needs to attach or detach a volume.
    workaround: Give the driver's account the roles that its documentation lists, on the datastores, the node VMs and vCenter's root.
    objects: [attachments]
    evidence: [{of: attachments, text: fails for want of a privilege}]
  - each: site
    when: "!collected(vspherevms) && complaining.size() > 0"
    verdict: suspected
    summary: A Machine or VSphereMachine reports that vCenter denies CAPV a clone or a deletion.
    objects: [complaining]
pasted:
  - anyOf:
      - [error trigging clone op, Permission to perform this operation was denied]
      - [failed to destroy VM, Permission to perform this operation was denied]
      - [failed to reconcile VM, Permission to perform this operation was denied]
      - [failed to reconcile VM, NoPermission]
      - [CloningFailed, Permission to perform this operation was denied]
      - [DeletionFailed, Permission to perform this operation was denied]
      - privilege required for config.distributedVirtualSwitch
      - [Privilege check failed for user, for missing permission]
      - [rpc error, "ServerFaultCode: NoPermission"]
    except: [failed to trigger power on op, [missing permission, Sessions.ValidateSession], [missing permission, Interact.PowerOn]]
    until: VSphereVM is ready.*\bname"?="([^"]+)"
    summary: The text shows a call that vCenter denies for want of a privilege.
