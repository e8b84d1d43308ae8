formatVersion: 1
name: stale-etcd-member
cause: >-
  etcd still counts a member whose node is gone, and takes no new member while one is down. The control plane controller
  does not clean up while any Machine has no Node, so each waits for the other.
workaround: >-
  On a working control plane node, find the member with `etcdctl member list`, make sure that its VM is gone, and run
  `etcdctl member remove ID`. Then run the waiting node's join again, or delete its Machine.
source: https://knowledge.broadcom.com/external/article/319400/stale-etcd-member-prevents-vsphere-with.html
versions: {affected: Every version, fixed: 'From Cluster API v1.9, deleting a Machine removes its member unless that is forced', of: [kcp]}
needs: [kubeadmcontrolplanes]
clear: No control plane reports an etcd member whose Machine is gone.
let:
  reports: self.conditions().filter(c, c.type.startsWith('EtcdClusterHealthy') && c.message.contains(' does not have a corresponding '))
  # Without a quorum the controller cannot list the members at all.
  unsure: self.conditions().filter(c, c.type.startsWith('EtcdClusterHealthy') && c.status != 'True')
  lasting: reports.exists(c, since(c.lastTransitionTime) > duration('10m'))
  unmatched: >-
    reports.map(c, c.message.split(' does not have a corresponding ').filter(part, part.matches('(?i)etcd member [a-z0-9.-]+$'))
      .map(part, part.substring(part.lastIndexOf(' ') + 1))).flatten().distinct()
  # A new member is unmatched too, until its Machine finds its Node. But that Machine exists, or the Node is alive.
  stale: >-
    unmatched.filter(name, !machines.exists(m, name in [m.name(), m.?spec.infrastructureRef.name.orValue('')]) &&
      !(collected(workload.nodes) && workload.nodes.named(name).exists(n, n.condition('Ready').status == 'True')))
  waiting: >-
    machines.filter(m, 'cluster.x-k8s.io/control-plane' in m.?metadata.labels.orValue({}) && !m.?status.nodeRef.name.hasValue())
rules:
  - each: kubeadmcontrolplanes
    when: lasting && unmatched.size() > 0
    confirm: stale.size() > 0
    summary: etcd lists $(unmatched.join(', ')), for which control plane $(self.name()) has no Machine.
    objects: [self, waiting]
    evidence:
      - of: reports
      - of: waiting
        text: has no Node after $(it.age())
  - each: kubeadmcontrolplanes
    when: lasting && reports.exists(c, c.message.contains('(Name not yet assigned)')) && waiting.size() == 0
    verdict: suspected
    summary: etcd lists a member that never started, and no Machine of control plane $(self.name()) is joining.
    evidence: [{of: reports}]
  - each: kubeadmcontrolplanes
    when: unmatched.size() > 0 && stale.size() > 0
    verdict: unknown
    summary: etcd lists $(unmatched.join(', ')) with no Machine, which the controller may yet remove. Look again in 10m.
  - each: kubeadmcontrolplanes
    when: reports.size() == 0 && unsure.size() > 0
    verdict: unknown
    summary: Control plane $(self.name()) does not find etcd healthy, and names no member. `etcdctl member list` shows whether one is stale.
    evidence: [of: unsure]
pasted:
  - phrases: [error execution phase, [etcd cluster is not healthy, "etcdserver: unhealthy cluster", not enough started members]]
    until: &removed ['Etcd members? without .* removed from the cluster', 'Member +\w+ removed from cluster', This node has joined the cluster]
    summary: The text shows a join that failed because an etcd member is down.
  - anyOf: [[etcd member, does not have a corresponding machine], list of etcd members does not match the list of Machines]
    unless: [machineadm, is transient or generated, Waiting for a Node with spec.providerID]
    until: *removed
    summary: The text shows an etcd member that has no Machine.
