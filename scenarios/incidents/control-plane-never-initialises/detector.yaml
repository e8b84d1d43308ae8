formatVersion: 1
name: control-plane-never-initialises
cause: >-
  The first control plane VM runs, but Cluster API has never reached an API server at the cluster's endpoint. Either kubeadm init
  failed, or nothing brings the endpoint's address to that VM. No other node is created until it does.
workaround: >-
  On that VM, read /var/log/cloud-init-output.log, and kube-vip's log with `crictl logs`. Check that its image can be pulled, that
  its address and interface are right, and from Kubernetes 1.29 that it starts with super-admin.conf. If kubeadm init failed, mend
  the cause and delete the Machine. If it succeeded, check the route from the management cluster to the endpoint.
source: https://github.com/kubernetes-sigs/cluster-api-provider-vsphere/issues/1104
versions: {affected: Every version, fixed: Not a defect, of: [kcp]}
needs: [kubeadmcontrolplanes]
clear: No control plane has a running VM and still waits for kubeadm init.
let:
  # A status that is merely empty, as after a restore, has neither.
  waits: >-
    self.conditions().filter(c, c.status == 'False' && (c.reason == 'WaitingForKubeadmInit' || c.type == 'Initialized'))
  awaitsInit: >-
    waits.size() > 0 && !self.deleting() && !self.paused() &&
    !self.?status.initialized.orValue(false) && !self.?status.initialization.controlPlaneInitialized.orValue(false)
  first: machines.filter(m, 'cluster.x-k8s.io/control-plane' in m.?metadata.labels.orValue({}) && !m.deleting())
  booted: first.filter(m, m.?spec.providerID.orValue('') != '' && !m.?status.nodeRef.name.hasValue())
  # kubeadm gives up after four minutes. A slow clone does not count.
  overdue: >-
    booted.filter(m, m.age() > duration('10m') &&
      (m.condition('InfrastructureReady').status != 'True' || since(m.condition('InfrastructureReady').lastTransitionTime) > duration('10m')))
  # A health check replaces the Machine before it is overdue.
  retried: booted.filter(m, m.annotation('controlplane.cluster.x-k8s.io/remediation-for').matches('"retryCount":[1-9]'))
  failures: >-
    known(log('kcp')).within(duration('20m')).matching('cluster is not reachable|failed to create remote cluster client').filter(l, l.text.contains(cluster))
  answers: collected(workload.nodes) && workload.nodes.size() > 0
rules:
  - each: kubeadmcontrolplanes
    when: awaitsInit && overdue.size() > 0 && answers
    verdict: suspected
    summary: The API server of $(self.name()) answered the collector, but Cluster API has never seen it initialised.
    workaround: Check the route, firewall and proxy settings between the management cluster and the endpoint, and that kubeadm init finished.
    objects: [self, overdue]
    evidence: [of: waits, of: failures]
  - each: kubeadmcontrolplanes
    when: awaitsInit && overdue.size() > 0
    summary: The first VM of control plane $(self.name()) has run for over 10 minutes, and its endpoint has never answered.
    objects: [self, overdue]
    explains: &waiting [known(machines), known(machinedeployments), known(machinesets), known(kubeadmconfigs), known(vspheremachines), known(clusters)]
    evidence:
      - of: waits
      - of: overdue
        text: has a VM, and no Node after $(it.age())
      - of: failures
  - each: kubeadmcontrolplanes
    when: awaitsInit && retried.size() > 0
    summary: The first Machine of control plane $(self.name()) keeps being replaced, and its endpoint has never answered.
    objects: [self, retried]
    explains: *waiting
    evidence: [of: waits, of: failures]
  - each: kubeadmcontrolplanes
    when: awaitsInit && booted.size() > 0
    verdict: unknown
    summary: Control plane $(self.name()) waits for kubeadm init, on a VM that is too young to judge. Look again in 10m.
signs:
  waiting: WaitingForKubeadmInit
  unreachable: [cluster is not reachable, failed to create remote cluster client]
  noVM: [CloningFailed, PoweringOnFailed, WaitingForIPAllocation, WaitingForStaticIPAllocation, WaitingForIPAddress, unable to find template]
pasted:
  - anyOf: [error execution phase wait-control-plane, [plndr-cp-lock is forbidden, User kubernetes-admin]]
    until: control-plane has initialized successfully
    summary: The text shows a kubeadm init whose API server did not answer at the endpoint.
  - when: waiting.size() > 0 && unreachable.size() > 0 && known(noVM).size() == 0
    summary: The text shows a control plane that waits for kubeadm init, and an endpoint that does not answer.
    evidence: [of: waiting, of: unreachable]
