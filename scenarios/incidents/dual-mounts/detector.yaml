formatVersion: 1
name: dual-mounts
order: 4
cause: >-
  A legacy field manager co-owns the KubeadmControlPlane's cloud-init mounts, so they stay when a newer ClusterClass has machineadm
  set up the same volumes.
workaround: Remove those volumes' entries from the KubeadmControlPlane's mounts, and have the Machine that cannot join replaced.
source: Broadcom knowledge base, "Workload Cluster Upgrade Stuck builtin-generic-v3.3.0 (or higher) clusterclass due to Volume Mount Conflicts"
fix: {related: ownCluster}
versions:
  affected: ClusterClass builtin-generic-v3.3.0 or later, on a Supervisor that went from vSphere 7 or 8.0 GA to 8.0 U2 or later without 8.0 U1
  fixed: VKS v3.5.0
  seen:
    - ownCluster.map(c, c.?spec.topology.classRef.name.or(c.?spec.topology.class)).unwrapOpt().map(name, 'ClusterClass ' + name)
    - imageTags('vmware-system-tkg-controller-manager').map(tag, 'TKG controller ' + tag)
    - imageTags('capi').map(tag, 'Cluster API ' + tag)
needs: [kubeadmcontrolplanes, legible]
clear: No control plane has both mounts and machineadm with a Machine that cannot join.
let:
  # A healthy Machine gets a Node in a few minutes.
  limit: duration('20m')
  ownCluster: known(clusters).filter(c, c.cluster() == cluster)
  config: self.?spec.kubeadmConfigSpec.orValue({})
  mounts: config.?mounts.orValue([])
  runsMachineadm: config.?preKubeadmCommands.orValue([]).exists(command, command.contains('machineadm'))
  # Commands that someone has redacted by hand may call it.
  legible: >-
    known(kubeadmcontrolplanes).map(k, k.?spec.kubeadmConfigSpec.orValue({})).all(c, c.?mounts.orValue([]).size() == 0 ||
      complete(c.?preKubeadmCommands.orValue([]).exists(command, command.contains('machineadm'))))
  legacyOwners: self.managers('spec.kubeadmConfigSpec.mounts', 'Update')

  # machineadm's volumes are those that the Cluster declares, or failing that those in its own files.
  declared: ownCluster.filter(c, collected(c.volumeMounts())).map(c, c.volumeMounts()).flatten()
  inFiles: >-
    config.?files.orValue([]).filter(f, known(f.?path.orValue('')).contains('machineadm'))
      .map(f, regex.extractAll(known(f.?content.orValue('')), r'''mountPath["']?\s*:\s*["']?(/[^\s"',}]*)''')).flatten().map(p, cleanPath(p))
  volumes: "declared.size() > 0 ? declared : inFiles"
  # An entry has a source, a mount point and perhaps a type.
  entries: mounts.map(entry, entry.map(column, known(column))).filter(entry, entry.size() > 1)
  # A share, swap or a bind mount is no volume of machineadm's.
  ownDisks: >-
    entries.filter(e, !(e[1] in ['', 'none', 'swap']) && e[?2].orValue('') in ['', 'auto', 'ext3', 'ext4', 'xfs', 'btrfs', 'REDACTED'] &&
      e[0] != 'tmpfs' && !e[0].contains(':/') && (!e[0].startsWith('/') || e[0].startsWith('/dev/')))
  doubled: >-
    entries.filter(e, e[1].contains('REDACTED') || cleanPath(e[1]) in volumes || volumes.size() == 0 && e in ownDisks).map(e, cleanPath(e[1]))
  both: mounts.size() > 0 && runsMachineadm && doubled.size() > 0

  members: machines.filter(m, m.cluster() == self.cluster() && 'cluster.x-k8s.io/control-plane' in m.?metadata.labels.orValue({}))
  waiting: members.filter(m, !m.?status.nodeRef.name.hasValue())
  # A health check keeps recreating the Machine, so a young one does not mean a young problem.
  remediating: "'controlplane.cluster.x-k8s.io/remediation-in-progress' in self.?metadata.annotations.orValue({})"
  replacements: waiting.filter(m, 'controlplane.cluster.x-k8s.io/remediation-for' in m.?metadata.annotations.orValue({}))
  rollingFor: >-
    since((self.conditions().filter(c, c.type == 'RollingOut' && c.status == 'True') +
      self.conditions().filter(c, c.type == 'MachinesSpecUpToDate' && c.status == 'False')).map(c, c.lastTransitionTime).first().orValue(''))
  rolloutStalled: >-
    rollingFor >= limit &&
    !known(members).exists(m, m.?status.nodeRef.name.hasValue() && has(m.metadata.creationTimestamp) && m.age() <= rollingFor)
  stalled: remediating || rolloutStalled || replacements.size() > 0 || waiting.exists(m, m.age() >= limit)
  # Their bootstrap ran to its end, so something else holds them up, such as the cloud provider.
  joinedNodes: >-
    known(waiting).map(m, known(workload.nodes).named(m.name())).flatten().filter(n,
      collected(n.condition('Ready').status) && (n.condition('Ready').status == 'True' || n.condition('Ready').type == ''))
  allJoined: known(waiting).size() > 0 && joinedNodes.size() == known(waiting).size()
  # A Node that waits for the cloud provider, or whose Machine has only lost its nodeRef, shows what that is.
  otherwiseHeld: >-
    joinedNodes.all(n, n.?spec.providerID.orValue('') != '' ||
      n.?spec.taints.orValue([]).exists(t, t.key == 'node.cloudprovider.kubernetes.io/uninitialized'))
  # The report has an etcd member for the new Machine, so its kubelet can get as far as to register.
  unready: >-
    members.filter(m, m.?status.nodeRef.name.hasValue() && !m.deleting() && m.age() >= limit &&
      (m.age() <= rollingFor || m.?spec.version == self.?spec.version && members.exists(old, old.?spec.version != self.?spec.version)) &&
      (m.conditions().exists(c, c.type in ['NodeHealthy', 'NodeReady', 'EtcdMemberHealthy'] && c.status != 'True') ||
        known(workload.nodes).named(m.status.nodeRef.name).exists(n, n.condition('Ready').status in ['False', 'Unknown'])))

  provisioningRows: >-
    (known(machines.where('status.phase', 'Provisioning')) + known(machines.where('status.phase', 'Provisioned'))).filter(m, m.partial())
rules:
  - each: kubeadmcontrolplanes
    when: both && stalled && !allJoined
    confirm: complete(machines)
    summary: >-
      The KubeadmControlPlane still has cloud-init mounts, although machineadm now sets up the same volumes.
      On a new node machineadm cannot enable the mount unit that cloud-init generated, so the node never joins and the rollout cannot go on.
    unconfirmed: The control plane has both mounts and machineadm, and its rollout does not end. Its Machines would show whether a new one fails to join.
    objects: [self, waiting]
    evidence:
      # The other columns may hold a password.
      - text: has mounts at $(doubled.join(', ')), and preKubeadmCommands that run machineadm
      - {when: legacyOwners.size() > 0, text: mounts is owned by field manager $(legacyOwners) through an Update}
      - {when: remediating, text: is replacing an unhealthy Machine}
      - {when: rolloutStalled, text: has been rolling out for $(rollingFor)}
      - {of: waiting, text: has no Node after $(it.age())}
      - {of: replacements, text: replaces a Machine that was remediated}
  - each: kubeadmcontrolplanes
    when: both && (known(unready).size() > 0 || allJoined && stalled && !otherwiseHeld)
    verdict: suspected
    summary: >-
      The control plane has both mounts and machineadm, and its new Machine has registered a Node but does not become healthy.
      "is transient or generated" in that node's /var/log/cloud-init-output.log would settle it.
    objects: [self, known(unready), waiting]
    evidence:
      - text: has mounts at $(doubled.join(', ')), and preKubeadmCommands that run machineadm
      - {of: known(unready) + known(waiting), text: is not healthy after $(it.age())}
  - each: kubeadmcontrolplanes
    when: both && waiting.size() > 0 && !allJoined
    verdict: unknown
    continue: true
    summary: A control plane has both mounts and machineadm, but its new Machine is too young to judge. Look again in 20m.
  - each: kubeadmcontrolplanes
    when: both
    verdict: risk
    summary: The control plane has both mounts and machineadm. A Machine made from it will not join.
  - each: kubeadmcontrolplanes
    when: mounts.size() > 0 && !runsMachineadm && legacyOwners.size() > 0 && 'topology.cluster.x-k8s.io/owned' in self.?metadata.labels.orValue({})
    verdict: risk
    summary: >-
      Field manager $(legacyOwners) co-owns the control plane's mounts, so they will stay when a ClusterClass
      that uses machineadm drops them, and that upgrade will stall.
signs:
  unitConflict: [[unit with key, .mount could not be enabled], [/run/systemd/generator/, .mount is transient or generated, scripts_user]]
  describedMounts: ["Mounts: /dev/", "Mounts: LABEL=", "mounts: - - /dev/", "mounts: - - LABEL="]
  describedMachineadm: [["Pre Kubeadm Commands:", machineadm]]
  nodeAwaited: [Waiting for a Node with, to report spec.providerID, "Reason: NodeStartupTimeout", "Reason: WaitingForNodeRef",
    "Reason: NodeProvisioning", does not have a corresponding Node yet]
  # A controller fails, or the node has joined and waits for the cloud provider.
  otherCause: [Reconciler error, node.cloudprovider.kubernetes.io/uninitialized, providerID is empty]
pasted:
  - when: unitConflict.size() > 0
    needs: machines
    summary: >-
      A new node fails to enable a mount unit that was already generated, so it never joins.
      That happens when a KubeadmControlPlane still has cloud-init mounts for volumes that machineadm sets up.
    evidence: [of: unitConflict.last(), of: nodeAwaited.last()]
  - when: >-
      !collected(kubeadmcontrolplanes) && describedMounts.size() > 0 && describedMachineadm.size() > 0 &&
      nodeAwaited.size() + provisioningRows.size() > 0 && otherCause.size() == 0
    needs: machines
    summary: >-
      A kubeadm configuration has both mounts and machineadm, and a Machine has no Node.
      Both set up the same volumes, so a new node fails before it joins.
    evidence: [of: describedMounts.last(), of: describedMachineadm.last(), of: nodeAwaited.last(), of: provisioningRows.first()]
