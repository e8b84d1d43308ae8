formatVersion: 1
name: daemonset-volume-blocks-deletion
cause: >-
  A drain leaves a DaemonSet's pods running, so their volumes stay attached. Before v1.9, Cluster API waits for those volumes too,
  and the Machine stays in Deleting.
workaround: >-
  Give the Node a NoSchedule taint that the DaemonSet does not tolerate, or else change the DaemonSet to avoid the Node, and delete its pod.
  From v1.3, nodeVolumeDetachTimeout ends the wait too, but the VM is then destroyed with the disk attached.
source: https://github.com/kubernetes-sigs/cluster-api/issues/6285
fix: {related: itsNode}
versions: {affected: Cluster API v0.4.1 to v1.8, fixed: v1.9.0, of: [capi]}
needs: [machines]
clear: No Machine's deletion waits for the volume of a DaemonSet's pod.
let:
  node: self.?status.nodeRef.name.orValue('')
  itsNode: workload.nodes.named(node)
  # Before v1.9 there is no Deleting condition, and a wait that timed out stays False while later stages go on.
  waiting: >-
    self.deleting() && !self.paused() && (self.condition('Deleting').reason == 'WaitingForVolumeDetach' ||
      self.condition('Deleting').type == '' && self.condition('VolumeDetachSucceeded').reason == 'WaitingForVolumeDetach' &&
      self.condition('PreTerminateDeleteHookSucceeded').type == '')
  # Since v1.9 that condition lists the claims that are waited for.
  listing: self.condition('Deleting').message
  daemons: >-
    workload.pods.where('spec.nodeName', node).filter(p, p.owner('DaemonSet') != '' && !p.deleting() &&
      !(p.?status.phase.orValue('') in ['Succeeded', 'Failed']))
  uses: >-
    daemons.map(p, p.?spec.volumes.orValue([]).filter(v, has(v.persistentVolumeClaim) || has(v.ephemeral))
      .map(v, [p.namespace(), p.name(), v.?persistentVolumeClaim.claimName.orValue(p.name() + '-' + v.name)]))
  # Each is a namespace, a pod and a claim.
  counted: >-
    known(uses).flatten().filter(u, !listing.contains('(started at') || listing.matches(' ' + u[0] + '/' + u[2] + r'(,|\s|$)'))
  # A claim that needs no attachment, as on NFS, holds nothing up.
  attached: >-
    counted.filter(u, workload.persistentvolumes.where('spec.claimRef.name', u[2]).exists(v, v.spec.claimRef.namespace == u[0] &&
      (workload.volumeattachments.where('spec.nodeName', node).exists(a, a.?status.attached.orValue(false) && !a.deleting() &&
        a.?spec.source.persistentVolumeName.orValue('') == v.name()) || !has(v.spec.csi) && v.reporters().exists(n, true))))
  inUse: counted.size() > 0 || !complete(daemons)
  holders: known(daemons).filter(p, known(attached).exists(u, u[0] == p.namespace() && u[1] == p.name()))
  overdue: self.deletingFor() > duration('10m')
  timeout: self.?spec.deletion.nodeVolumeDetachTimeoutSeconds.orValue(0) > 0 || !(self.?spec.nodeVolumeDetachTimeout.orValue('0s') in ['0s', '0'])
rules:
  - each: machines
    when: waiting && overdue && inUse
    confirm: attached.size() > 0 || !complete(daemons)
    summary: Machine $(self.name()) has been deleting for $(self.deletingFor()), and waits for a volume that a DaemonSet's pod still uses.
    objects: [self, holders]
    evidence:
      - of: self.because('WaitingForVolumeDetach')
      - of: holders
        text: belongs to DaemonSet $(it.owner('DaemonSet')), so the drain left it on $(node) with its volume
  - each: machines
    when: waiting && !overdue && attached.size() > 0
    verdict: unknown
    summary: Machine $(self.name()) waits for volumes, and a DaemonSet's pod has one, but not for long enough to judge. Look again in 10m.
  - each: machines
    when: >-
      known(imageTags('capi')).exists(tag, tag.matches(r'^v?(0\.4|1\.[0-8])\.')) && !self.deleting() && !timeout && attached.size() > 0
    verdict: risk
    summary: A DaemonSet's pod has a volume on the Node of Machine $(self.name()). This Cluster API will wait for it for ever when the Machine is deleted.
    objects: [self, holders]
