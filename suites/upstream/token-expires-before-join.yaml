formatVersion: 1
name: token-expires-before-join
title: A bootstrap token expires while a slow guest prepares to join
source: https://github.com/kubernetes-sigs/cluster-api/issues/2770
story:
  trigger: A new guest gets to its kubeadm join only 20 minutes after its VM is ready.
  symptoms: Its token lasts 15 minutes, and is refreshed only until the VM is ready. The Machine stays Provisioned.
world:
  flavour: tkg
  customReleases:
  - {component: kubeadm-bootstrap, name: patient, choices: {join-token: until-node}}
  - {component: kubeadm-bootstrap, name: hasty, choices: {join-token: until-infrastructure}}
  clusters:
  - {name: shop, namespace: prod, version: v1.33.1, controlPlane: {replicas: 1}, pools: [{name: md-0, replicas: 1}]}
sequences:
  join-late:
  - guest: {vm: "*-md-0-*", condition: no-join, boots: 1}
  - scale: {pool: md-0, by: 1}
  - expect: {within: 5m, that: {its VM is ready: "machines.exists(m, m.status.phase == 'Provisioned')"}}
  - advance: 20m
  - guest: {vm: "*-md-0-*", condition: healthy}
arms:
- kind: control # The token is refreshed until the Machine has a Node, which was upstream's fix.
  steps:
  - release: {kubeadm-bootstrap: patient}
  - join-late
  - expect: {within: 5m, that: {it joins: healthy}}
- kind: reproduce
  steps:
  - release: {kubeadm-bootstrap: hasty}
  - join-late
  - expect:
      within: 1m
      holdsFor: 10m
      that:
        it never joins: workload.nodes.size() == 2 && machines.exists(m, m.status.phase == 'Provisioned')
        its token is refused: machines.exists(m, file(m.name(), '/var/log/cloud-init-output.log').contains('could not find a JWS signature'))
