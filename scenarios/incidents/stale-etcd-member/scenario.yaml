# yaml-language-server: $schema=../../scenario.schema.json
formatVersion: 1
name: stale-etcd-member
title: A new control plane node never joins, because etcd still counts a dead one
source: https://knowledge.broadcom.com/external/article/319400/stale-etcd-member-prevents-vsphere-with.html
detector: stale-etcd-member
story:
  trigger: While a new control plane node is starting, an old one's VM is lost, and its Machine is removed by force.
  symptoms: Two of three control plane Machines have Nodes. etcd has a member with no Machine, and the third node's join fails.
  repair: Remove the dead member with etcdctl, and run the join again.
  try:
  - kubectl get kcp,machines -n $(namespace)
  - kubectl describe kcp -n $(namespace) | grep -i 'etcd member'
  - vrepro node cat NODE /var/log/cloud-init-output.log

params: {namespace: prod, cluster: shop, release: v1.4.0, nodes: 3, stuckFor: 2h}
paramsIfReal: {kubeadm-control-plane: {release: v1.14.2}} # It waits for the joining Machine too.

world:
  flavour: tkg
  releases: {kubeadm-control-plane: $(release)}
  clusters: [{name: $(cluster), namespace: $(namespace), version: v1.33.1, controlPlane: {replicas: 3}}]

sequences:
  start-a-rollout:
  - patch: {resource: kubeadmcontrolplanes, merge: {spec: {kubeadmConfigSpec: {postKubeadmCommands: [echo hardened]}}}}
  - expect: {within: 5m, that: {a fourth VM is starting: "machines.exists(m, m.status.phase == 'Provisioned')"}}
  - remember: {joining: "machines.filter(m, m.status.phase == 'Provisioned')[0].name()"}
  lose-a-vm:
  - remember: {lost: "etcdMembers[2].name"}
  - powerOff: $(lost)
  - destroyVM: $(lost)
  - delete: {resource: machines, name: $(lost)}
  force-its-machine-out: [patch: {resource: machines, name: $(lost), merge: {metadata: {finalizers: null}}}]
  trigger: [start-a-rollout, lose-a-vm, force-its-machine-out]
  symptoms:
  - expect:
      within: 10m
      holdsFor: $(stuckFor)
      that:
        two of three Machines have Nodes: machines.size() == $(nodes) && workload.nodes.size() == $(nodes) - 1
        the third waits: machines.exists(m, m.name() == joining && m.says('Waiting for a Node with spec.providerID'))
        etcd counts the dead node: etcdMembers.size() == 3 && etcdMembers.exists(e, e.name == lost && !e.reachable)
        the control plane says so: >-
          kubeadmcontrolplanes[0].condition('EtcdClusterHealthy').message.lowerAscii().contains('etcd member ' + lost + ' does not have a corresponding machine')
        the join was refused: file(joining, '/var/log/cloud-init-output.log').contains('etcd cluster is not healthy')
  whole:
  - expect: {within: 30m, that: {there are three live members again: "healthy && etcdMembers.size() == 3 && etcdMembers.all(e, e.reachable && e.name != lost)"}}

arms:
- kind: control
  name: nothing-is-joining
  steps:
  - lose-a-vm
  - force-its-machine-out
  - whole
  - expect: {logs: [{from: kubeadm-control-plane@$(release), text: removed from the cluster}]}
- {kind: reproduce, steps: [trigger, symptoms]}
- {kind: repair, params: {stuckFor: 15m}, steps: [trigger, symptoms, removeEtcdMember: $(lost), rerunCloudInit: $(joining), whole]}
- {kind: wrong-fix, name: join-again, params: {stuckFor: 15m}, steps: [trigger, symptoms, rerunCloudInit: $(joining), symptoms]}

scaffold:
  needs: {controlPlane: 3}
