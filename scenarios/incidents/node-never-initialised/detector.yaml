formatVersion: 1
name: node-never-initialised
cause: >-
  The node has joined, but the cloud provider has not initialised it. The Node keeps the uninitialized taint and gets no
  providerID, so its Machine never finds it.
workaround: >-
  Get the vSphere cloud controller manager working: check that its pod is scheduled, and its route, thumbprint and
  password for vCenter. Setting providerID by hand leaves the taint.
source: https://github.com/kubernetes-sigs/cluster-api-provider-vsphere/issues/1107
versions: {affected: Every version, fixed: Not a defect, of: [cpi]}
needs: [workload.nodes]
clear: The cloud provider has initialised every Node.
let:
  uninitialised: >-
    workload.nodes.filter(n, n.?spec.taints.orValue([]).exists(t, t.key == 'node.cloudprovider.kubernetes.io/uninitialized'))
  tainted: self.?spec.taints.orValue([]).exists(t, t.key == 'node.cloudprovider.kubernetes.io/uninitialized')
  # EKS Anywhere's external etcd runs on Machines that have no kubelet.
  nodeless: self.label('cluster.x-k8s.io/etcd-cluster') != '' || self.owner('EtcdadmCluster') != '' || self.?status.phase.orValue('') == 'Running'
  awaiting: known(machines).named(self.name()).filter(m, !m.deleting() && m.?spec.providerID.orValue('') != '' && !m.?status.nodeRef.name.hasValue())
  # All of these keep a control plane node from joining at all, and show in the management cluster.
  cannotJoin: >-
    'cluster.x-k8s.io/control-plane' in self.?metadata.labels.orValue({}) && collected(kubeadmcontrolplanes) &&
    kubeadmcontrolplanes.exists(k, k.?spec.kubeadmConfigSpec.mounts.hasValue() ||
      k.because('WaitingForKubeadmInit').status == 'False' || k.condition('Initialized').status == 'False' ||
      k.says(' does not have a corresponding ') && !k.says('member ' + self.name() + ' does not'))
rules:
  # A health check deletes such a Machine after ten minutes, so the limit must be well below that.
  - each: workload.nodes
    when: tainted && self.age() > duration('5m')
    summary: Node $(self.name()) joined $(self.age()) ago, and the cloud provider has not initialised it.
    objects: [self, machines.named(self.name())]
    evidence:
      - text: has the taint node.cloudprovider.kubernetes.io/uninitialized, and the providerID '$(self.?spec.providerID.orValue(''))'
      - of: machines.named(self.name())
        text: is $(it.?status.phase.orValue('new')), with the providerID '$(it.?spec.providerID.orValue(''))'
      - of: workload.log('cpi', self.name()).filter(l, l.error)
  - each: workload.nodes
    when: tainted && collected(self.age())
    verdict: unknown
    summary: Node $(self.name()) is not initialised yet, but is too young to judge. Look again in 5m.
  - each: workload.nodes
    when: self.?spec.providerID.orValue('') == '' && self.age() > duration('5m') && self.condition('Ready').status == 'True' && awaiting.size() > 0
    verdict: suspected
    summary: Node $(self.name()) has no providerID, so its Machine cannot find it. The cloud provider skips it, because it lacks the uninitialized taint.
    workaround: Check that the kubelet runs with --cloud-provider=external. Then give the Node the uninitialized taint, or replace its Machine.
    objects: [self, awaiting]
    evidence: [text: has no providerID after $(self.age())]
  - each: machines
    when: >-
      !collected(workload.nodes) && !self.deleting() && !self.paused() && !nodeless && self.age() > duration('20m') &&
      self.?spec.providerID.orValue('') != '' && !self.?status.nodeRef.name.hasValue() && !cannotJoin
    confirm: uninitialised.exists(n, n.name() == self.name())
    summary: Machine $(self.name()) has a VM but no Node with its providerID. A Node of that name with the uninitialized taint would show the cause.
    evidence:
      - text: has the providerID $(self.spec.providerID), and no Node after $(self.age())
pasted:
  - anyOf:
      - [[failed to initialize node, failed to get provider ID for node], at cloudprovider]
      - failed to get instance metadata for node
      - failed to get node modifiers from cloud provider
    until: &initialised
      - Successfully initialized node (\S+) with
      - node/(\S+) untainted
      - (?i)Kubernetes node is now available.*\bnode"?="/?([^"]+)"
    repeats: 2
    summary: &waits The text shows a Node that the cloud provider has not initialised.
  # As describe, YAML, JSON, jsonpath and Go print a taint. A toleration and a kubelet's settings look the same.
  - anyOf:
      - node.cloudprovider.kubernetes.io/uninitialized=true
      - node.cloudprovider.kubernetes.io/uninitialized:NoSchedule
      - "key: node.cloudprovider.kubernetes.io/uninitialized"
      - "taint: node.cloudprovider.kubernetes.io/uninitialized"
      - node.cloudprovider.kubernetes.io/uninitialized true NoSchedule
      - [NAME TAINTS, node.cloudprovider.kubernetes.io/uninitialized]
    except: ["tolerations:", toleration for, ["tolerations:", /uninitialized], op=Exists, ["operator: Exists", /uninitialized],
      [/uninitialized, "operator: E"], register-with-taints, registerWithTaints, nodeRegistration, node-taint]
    until: ['Successfully initialized node', 'node/\S+ untainted', 'Taints: +<none>']
    summary: *waits
  # These also show for a moment in every healthy scale-up.
  - phrases: "taint {node.cloudprovider.kubernetes.io/uninitialized"
    until: [Successfully assigned, Successfully initialized node]
    repeats: 5
    summary: The text shows a pod that waits for the cloud provider to initialise a Node.
  - phrases: providerID is empty
    until: *initialised
    repeats: 5
    summary: The text shows a Node with no providerID, which the cloud provider should have set.
