# yaml-language-server: $schema=../../../scenarios/scenario.schema.json
formatVersion: 1
name: cloud-provider
title: The cloud provider's own decisions

world:
  flavour: tkg
  clusters:
  - {name: shop, namespace: prod, version: v1.33.1, controlPlane: {replicas: 1}, pools: [{name: md-0, replicas: 1}]}

sequences:
  pick: [remember: {worker: "machines.filter(m, m.name().contains('-md-0-'))[0].name()"}]
  kept:
  - expect:
      within: 2m
      holdsFor: 3m
      that:
        the Node stays, not Ready: workload.nodes.exists(n, n.name() == worker && n.condition('Ready').status == 'Unknown')
        it is not taken to be shut down: workload.nodes.all(n, n.?spec.taints.orValue([]).all(t, !t.key.endsWith('/shutdown')))
  back: [expect: {within: 5m, that: {the Node is Ready again: "workload.nodes.exists(n, n.name() == worker && n.condition('Ready').status == 'True')"}}]

arms:
- kind: control
  name: new-password
  steps:
  - changePassword: rotated
  - patch: {resource: secrets, where: has(self.data.password), merge: {stringData: {password: rotated}}}
  - patch: {in: workload, resource: secrets, where: has(self.data.password), merge: {stringData: {password: rotated}}}
  - restart: capv
  - restart: csi
  - endSessions: {}
  - scale: {pool: md-0, by: 1}
  - expect:
      within: 15m
      that:
        it reads its Secret again, with no restart: healthy && workload.nodes.filter(n, has(n.spec.providerID)).size() == 3
        every address is on loopback: >-
          workload.nodes.all(n, n.status.addresses.all(a, a.type == 'Hostname' ||
            a.type == 'InternalIP' && a.address == '127.0.0.1' || a.type == 'ExternalIP' && a.address.startsWith('127.')))
      logs: [{from: cloud-provider@v1.34.0, text: Invalid credentials. Fetching credentials from secrets.}]
- kind: control
  name: inaccessible-vm
  steps:
  - pick
  - datastore: {state: inaccessible}
  - guest: {vm: $(worker), condition: no-heartbeat}
  - kept
  - datastore: {state: normal}
  - guest: {vm: $(worker), condition: healthy}
  - back
- kind: control
  name: silent-guest
  steps:
  - pick
  - patch: {resource: vspherevms, name: $(worker), merge: {metadata: {annotations: {cluster.x-k8s.io/paused: ""}}}}
  - powerOff: $(worker)
  - kept
  - expect:
      that:
        it says why: >-
          logs.exists(l, l.component == 'cloud-provider' && l.error &&
            l.text.contains('error checking if node ' + worker + ' exists: VM Guest hostname is empty'))
  - powerOn: $(worker)
  - patch: {resource: vspherevms, name: $(worker), merge: {metadata: {annotations: {cluster.x-k8s.io/paused: null}}}}
  - back
