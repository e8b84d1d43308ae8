formatVersion: 1
let:
  owner: ownCluster[0]
  joined: members.filter(m, m.?status.nodeRef.name.hasValue() && !m.deleting())
  version: owner.?spec.topology.version.orValue('')
  # As the control plane spells them.
  removed: entries.filter(e, cleanPath(e[1]) in doubled).map(e, e[1])
  kept: entries.map(e, e[1]).filter(point, !(point in removed))

  # The topology's switch for the control plane's health check is true, false or unset.
  beforeV1beta2: owner.apiVersion.matches('/v1(alpha.|beta1)$')
  section: "beforeV1beta2 ? 'machineHealthCheck' : 'healthCheck'"
  switch: "beforeV1beta2 ? 'enable' : 'enabled'"
  current: string(owner.?spec.topology.controlPlane[?section][?switch].orValue(dyn('unset')))
  original: owner.?metadata.annotations[?'vrepro.io/dual-mounts-health-check'].orValue(current)
  watched: >-
    machinehealthchecks.exists(h, h.namespace() == self.namespace() && h.?spec.clusterName.orValue('') == owner.name() &&
      members.exists(m, m.selectedBy(h.?spec.selector.orValue(null))))
  # If it is unset the ClusterClass decides. An earlier run turned the check off only if it was running.
  active: original == 'true' || original == 'unset' && (current == 'false' || watched)
  pausing: removed.size() > 0 && version != '' && current != 'false' && active
unfinished:
  - each: kubeadmcontrolplanes
    when: ownCluster.exists(c, c.annotation('vrepro.io/dual-mounts-health-check') != '')
    summary: An earlier run has stopped.
    objects: [self, waiting]
require:
  - that: ownCluster.size() == 1
    otherwise: the evidence has no Cluster for KubeadmControlPlane $(self.namespace())/$(self.name())
  - that: original in ['true', 'false', 'unset']
    otherwise: the Cluster's annotation vrepro.io/dual-mounts-health-check is "$(original)", and must be true, false or unset
  - that: complete(owner.volumeMounts()) && !doubled.exists(point, point.contains('REDACTED')) && (volumes.size() > 0 || doubled.size() <= 1)
    otherwise: it is not known which of $(doubled) machineadm mounts too, since neither the Cluster's variables nor machineadm's files show its volumes
  - that: 2 * joined.size() > self.?spec.replicas.orValue(1)
    otherwise: only $(joined.size()) of the control plane's Machines have a Node, as after a move or a restore, so etcd's quorum is not assured
warnings:
  - say: The rollout goes on once the mounts are gone, and replaces every outdated node of the cluster.
  - say: No other cluster is changed or rolled.
  - if: pausing
    say: The control plane's health check is off for a part of this fix. It is put back if a step fails. If the process is killed there, run the fix again.
steps:
  # The note goes in the same write, so that no interruption can lose the setting.
  - if: pausing
    say: Turn the control plane's health check off, and note on Cluster $(cluster) that it was $(original)
    because:
      the control plane still has mounts: $(self).exists(k, k.?spec.kubeadmConfigSpec.mounts.hasValue())
    patch:
      of: owner
      merge: {spec: {topology: {controlPlane: {$(section): {$(switch): false}}}}}
      note: {dual-mounts-health-check: $(original)}
  - if: "!pausing"
    say: Note on Cluster $(cluster) that this fix has begun
    patch: {of: owner, note: {dual-mounts-health-check: $(original)}}
  - say: Remove the mounts at $(doubled.join(', ')) from KubeadmControlPlane $(self.namespace())/$(self.name())
    if: removed.size() > 0
    because:
      the control plane runs machineadm: >-
        $(self).exists(k, k.?spec.kubeadmConfigSpec.preKubeadmCommands.orValue([]).exists(command, command.contains('machineadm')))
      machineadm mounts those volumes too: >-
        $(declared.size() == 0) ||
        $(owner).exists(c, c.volumeMounts().filter(point, point in $(doubled + doubled.map(p, p + '/'))).size() >= $(doubled.distinct().size()))
    patch:
      of: self
      each: removed.distinct()
      merge: {spec: {kubeadmConfigSpec: {mounts: {"[1=$(it)]": null}}}}
  - if: (pausing || current == 'false') && original != 'false'
    say: Set the control plane's health check back to $(original)
    patch:
      of: owner
      putBack: true
      merge: {spec: {topology: {controlPlane: {$(section): {$(switch): "$(original == 'true' ? dyn(true) : null)"}}}}}
  - say: >-
      $(active || watched ? 'Have the health check replace the control plane Machine that cannot join' :
        'Delete the control plane Machine that cannot join, since no health check would replace it')
    because:
      a health check watches the Machine only if the plan leaves it to that: >-
        $(active || watched) || !machinehealthchecks.exists(h, it in h.?status.targets.orValue([]) ||
          h.spec.clusterName == $(owner.name()) && 'cluster.x-k8s.io/control-plane' in h.?spec.selector.matchLabels.orValue({}))
    replace:
      machine: the control plane Machine that cannot join
      # One that was made since is merely still starting. One that was made before machineadm has run, and has only
      # lost its nodeRef in a move or a restore.
      among: >-
        machines.filter(m, 'cluster.x-k8s.io/control-plane' in m.?metadata.labels.orValue({}) && !m.?status.nodeRef.name.hasValue() && !m.deleting() &&
          kubeadmconfigs.named(m.namespace(), m.?spec.bootstrap.configRef.name.orValue('')).exists(k,
            k.?spec.preKubeadmCommands.orValue([]).exists(command, command.contains('machineadm')) &&
            k.?spec.mounts.orValue([]).exists(entry, !(entry[?1].orValue('') in $(kept + [''])))))
      delete: "!(active || watched)"
  - say: Wait until the control plane and the workers are upgraded
    wait:
      within: 5h
      until:
        the control plane has finished its rollout: >-
          $(self).exists(k, k.condition('RollingOut').status != 'True' && k.condition('MachinesSpecUpToDate').status != 'False' &&
            machines.filter(m, 'cluster.x-k8s.io/control-plane' in m.?metadata.labels.orValue({})).size() == k.spec.replicas)
        # Without a topology, nothing upgrades the workers.
        every Machine has a Node and the new version: >-
          machines.all(m, m.?status.nodeRef.name.hasValue() && !m.deleting() && ($(version == '') || m.?spec.version.orValue('') == $(version)))
        every pool has all its Machines: machinedeployments.all(d, d.?status.replicas.orValue(0) == d.?spec.replicas.orValue(0))
