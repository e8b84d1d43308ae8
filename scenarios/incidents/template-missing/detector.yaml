formatVersion: 1
name: template-missing
cause: The template that a VSphereVM names does not resolve to exactly one VM in vCenter, so CAPV cannot start the clone.
workaround: >-
  Restore the template under its name, or roll out a VSphereMachineTemplate that names another. CAPV tries again within
  about 17 minutes, or at once if it is restarted.
source: https://github.com/kubernetes-sigs/cluster-api-provider-vsphere/issues/1614
fix:
  flags: --rename-from TEMPLATE
  note: TEMPLATE is the template's present name. If it was deleted, follow the workaround instead.
  related: ["wanted.substring(wanted.lastIndexOf('/') + 1)", deploymentsOf('capv')]
versions: {affected: Every version, fixed: Not a defect, of: [capv]}
needs: [vspherevms]
clear: No VSphereVM is waiting for a template that vCenter lacks.
let:
  # Old releases print "tempate".
  complaint: self.saying('unable to find temp')
  # The same words also wrap a connection error.
  unanswered: complaint.message.contains('not found') || complaint.message.contains('resolves to multiple')
  waiting: unanswered && !self.deleting() && !self.?status.ready.orValue(false)
  wanted: self.?spec.template.orValue('')
  # govc's output has no paths.
  matches: >-
    vcenter.vms.where('instanceUUID', wanted.lowerAscii()) +
    vcenter.vms.named(wanted.substring(wanted.lastIndexOf('/') + 1)).filter(vm, vm.path == '' || !wanted.startsWith('/') || vm.path == wanted)
  # The condition can outlast its cause. Without the inventory, a fresh error in the log shows that it has not.
  stillFailing: >-
    log('capv', 'unable to find temp').exists(l, l.text.contains(self.name()) && since(l.at) < duration('20m'))
  unresolved: matches.size() != 1 || !collected(vcenter.vms) && stillFailing
  referenced: >-
    machinedeployments.map(d, d.?spec.template.spec.infrastructureRef.name.orValue('')) +
    kubeadmcontrolplanes.map(k, k.?spec.machineTemplate.spec.infrastructureRef.name.orValue(k.?spec.machineTemplate.infrastructureRef.name.orValue('')))
  inUse: vspheremachinetemplates.filter(t, t.?spec.template.spec.template.orValue('') == wanted && t.name() in referenced)
  complaining: (vspheremachines + known(machines)).filter(m, m.saying('unable to find temp').message.matches('not found|resolves to multiple'))
rules:
  - each: vspherevms
    when: waiting && self.age() > duration('5m')
    confirm: unresolved
    summary: VSphereVM $(self.name()) has had no VM for $(self.age()), because CAPV cannot resolve the template $(wanted).
    objects: [self, machines.named(self.name())]
    evidence:
      - of: complaint
      - of: "matches.size() > 1 ? matches : []"
        text: is one of several VMs of that name
      - of: log('capv', 'unable to find temp').filter(l, l.text.contains(self.name()))
  - each: vspherevms
    when: waiting && self.age() <= duration('5m')
    verdict: unknown
    summary: CAPV has just failed to resolve the template $(wanted). It is too early to tell whether that will last.
    evidence: [of: complaint]
  # The inventory may be that of another vCenter, or leave templates out.
  - each: vspherevms
    when: >-
      vcenter.vms.named(self.name()).size() > 0 && vcenter.templates.size() > 0 &&
      wanted != '' && !wanted.contains('*') && matches.size() == 0 && inUse.size() > 0
    verdict: risk
    summary: vCenter has no template $(wanted). The next Machine that needs it will get no VM.
    objects: [inUse]
  - each: site
    when: "!collected(vspherevms) && complaining.size() > 0"
    verdict: suspected
    summary: A Machine or VSphereMachine reports that CAPV cannot resolve its template.
    objects: [complaining]
    evidence:
      - of: complaining.map(m, m.saying('unable to find temp'))
pasted:
  # The last of each is OpenShift's Machine API.
  - anyOf: [[unable to find temp, by name, not found], "template not found, specify valid value"]
    until: &cloned (?i)cloning machine(?:"| with clone mode).*\bname"?[=:]"([^"]+)"
    summary: The text shows a template that vCenter does not have under that name.
  - anyOf: [[unable to find temp, by name, resolves to multiple], "multiple templates found, specify one"]
    until: *cloned
    summary: The text shows a template name that matches several VMs.
