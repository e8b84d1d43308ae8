formatVersion: 1
name: powered-off-node-holds-volume
cause: >-
  A node is powered off, and its Node remains. With no kubelet, its evicted pod never finishes terminating, so Kubernetes does not
  ask for the pod's volume to be detached.
workaround: >-
  Confirm in vCenter that the VM is off. Then taint the Node node.kubernetes.io/out-of-service=nodeshutdown:NoExecute (Kubernetes 1.26
  and later), or force-delete the pod and wait six minutes. Remove the taint before the node returns.
source: https://github.com/kubernetes/kubernetes/issues/75342
versions: {affected: Every version, fixed: Not a defect, of: [kcm]}
needs: [workload.nodes]
clear: No powered-off node holds the volume of a pod that cannot terminate.
let:
  ready: self.condition('Ready')
  attached: self.?status.volumesAttached.orValue([])
  silent: ready.status == 'Unknown' && attached.size() > 0
  vms: >-
    vcenter.vms.filter(vm, vm.name == self.name() || 'vsphere://' + vm.uuid.lowerAscii() == self.?spec.providerID.orValue('').lowerAscii())
  # The cloud provider sets this taint from the VM's power state.
  tainted: self.?spec.taints.orValue([]).exists(t, t.key == 'node.cloudprovider.kubernetes.io/shutdown')
  # The node's own VM decides, even where only some VMs were collected.
  running: vms.exists(vm, vm.poweredOn)
  stopped: vms.filter(vm, !vm.poweredOn)
  cutOff: vms.exists(vm, vm.connectionState == 'disconnected')
  poweredOff: "!(collected(running) && running) && (stopped.size() > 0 || tainted && !collected(vcenter.vms))"
  users: >-
    workload.pods.filter(p, p.?spec.nodeName.orValue('') == self.name() && p.owner('DaemonSet') == '' &&
      p.?spec.volumes.orValue([]).exists(v, has(v.persistentVolumeClaim) || has(v.vsphereVolume)))
  stuck: users.filter(p, p.deletingFor() > duration('5m'))

  lacking: "!(collected(workload.nodes) && collected(workload.pods))"
  # The Multi-Attach event comes once and expires, so a late description has only the kubelet's timeouts.
  withheld: >-
    detachTried.size() > 0 ? [] : (otherMountFault.size() > 0 ? heldElsewhere : mountTimedOut + heldElsewhere).after(released)
  # In the reporter's own words, which a log's key=value is not.
  saidOff: >-
    switchedOff.matching(r'(?i)\b(node|worker|VM|host)[^.]{0,30} (is|was|were|got|been) (powered|shut)|' +
      r'(power(ed)?.off|shut ?down) (the |an? |one |our |its |of )*(\w+ )?(node|worker|VM|host)')
      .filter(l, !l.text.matches(r'(?i)=|\b(no|not|never)\b[^.]{0,40}(power|shut)'))
rules:
  - each: workload.nodes
    when: silent && stuck.exists(p, true)
    confirm: poweredOff
    summary: Node $(self.name()) has been down for $(since(ready.lastTransitionTime)), and keeps the volumes of pods that cannot terminate.
    objects: [self, stuck]
    evidence:
      - of: ready
      - text: "still has attached: $(attached.map(v, v.name).join(', '))"
      - of: stopped
        text: is powered off
      - of: stuck
        text: has been terminating for $(it.deletingFor())
  - each: workload.nodes
    when: silent && stuck.exists(p, true) && collected(cutOff) && cutOff
    verdict: suspected
    summary: Node $(self.name()) keeps the volumes of pods that cannot terminate. Its host is disconnected, so vCenter cannot tell whether the VM runs.
    workaround: Reconnect the host first. A forced detach needs it, and can corrupt a volume that the VM still writes to.
    objects: [self, stuck]
    evidence: [of: ready]
  - each: workload.nodes
    when: silent && users.exists(p, true) && since(ready.lastTransitionTime) < duration('11m') && poweredOff
    verdict: unknown
    summary: Node $(self.name()) is powered off with volumes attached, but not for long enough to judge.
    evidence: [of: ready]
  - each: workload.nodes
    when: lacking && collected(ready.reason) && ready.reason in ['NotReady', 'NodeStatusUnknown'] && withheld.size() > 0
    verdict: suspected
    summary: A pod waits for a volume that does not come, and Node $(self.name()) is down.
    evidence: [of: withheld.last(), text: is not ready]
signs:
  heldElsewhere: [Multi-Attach error, Volume is already exclusively attached to one node]
  mountTimedOut: [[Unable to attach or mount volumes, timed out], timeout expired waiting for volumes to attach]
  released: AttachVolume.Attach succeeded
  otherMountFault: [AttachVolume.Attach failed, [MountVolume., failed for volume]]
  silence: [Kubelet stopped posting node status, "status is now: NodeNotReady", node.cloudprovider.kubernetes.io/shutdown]
  switchedOff: [power off, powered off, powered-off, shut down]
  # Here no detach is even tried.
  detachTried: [DetachVolume.Detach failed, failed to detach, Error detaching volume, No VM found, Failed to lock the file]
pasted:
  - when: lacking && withheld.size() > 0 && silence.size() + saidOff.size() > 0
    summary: The text shows a pod that waits for a volume that does not come, and a node that is down.
    evidence: [of: withheld.last(), of: silence.last().or(saidOff.first())]
