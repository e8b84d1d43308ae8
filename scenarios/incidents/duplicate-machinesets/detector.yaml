formatVersion: 1
name: duplicate-machinesets
cause: >-
  Cluster API waits 10 seconds for its cache to show a MachineSet that it has created. If the cache is slower, the next reconcile
  creates another, and each of them creates Machines.
workaround: >-
  Delete nothing: once its cache has caught up, Cluster API drains and removes the surplus Machines. If MachineSets go on appearing, find what
  slows its watches (a loaded API server or etcd, or a throttled controller), and restart capi-controller-manager. Upgrade to v1.14.
source: https://github.com/kubernetes-sigs/cluster-api/issues/13649
versions: {affected: Cluster API v1.4 to v1.13, fixed: Cluster API v1.14.0, of: [capi]}
needs: [machinesets]
clear: No MachineDeployment has two MachineSets in use that were created for the same revision of one template.
let:
  inUse: >-
    machinesets.filter(s, !s.partial() && !s.deleting() && s.owner('MachineDeployment') != '' &&
      (s.?spec.replicas.orValue(0) > 0 || s.?status.replicas.orValue(0) > 0))
  twins: >-
    inUse.groupBy(s, [s.namespace(), s.owner('MachineDeployment'), s.?spec.template.spec.version.orValue(''),
      s.?spec.template.spec.infrastructureRef.name.orValue(''), s.?spec.template.spec.bootstrap.configRef.name.orValue('')])
      .filter(sets, sets.size() >= 2)

  # From here on self is the MachineSets of one template. A rollout that was asked for gives each a revision of its own. Only a controller
  # that has not seen one gives its revision to the next. The one that it keeps is renumbered later, and remembers the old number.
  revisions: >-
    self.map(s, (s.annotation('machinedeployment.clusters.x-k8s.io/revision-history').split(',') +
      [s.annotation('machinedeployment.clusters.x-k8s.io/revision')]).filter(r, r != '').distinct()).flatten()
  timeouts: >-
    (known(log('capi', 'after creation')) + known(log('capi', 'after MachineSet creation')))
      .filter(l, self.exists(s, l.text.contains(s.name())))
rules:
  - each: twins
    when: revisions.distinct().size() < revisions.size()
    summary: >-
      MachineDeployment $(self[0].owner('MachineDeployment')) has $(self.size()) MachineSets in use for one template.
      Cluster API created one while its cache did not show another.
    evidence:
      - of: self
        text: was created $(it.age()) ago, has revision $(it.annotation('machinedeployment.clusters.x-k8s.io/revision')), and asks for $(it.?spec.replicas.orValue(0)) replicas
      - of: timeouts.last()
pasted:
  - anyOf:
      - [failed to get the MachineSet, after creation]
      - MachineSet objects in the cache after MachineSet creation
      - ["Failed to wait for cache to be up-to-date: timed out: MachineSet", not found]
    summary: The text shows that Cluster API gave up waiting for its cache to show a new MachineSet. Its next reconcile creates another.
