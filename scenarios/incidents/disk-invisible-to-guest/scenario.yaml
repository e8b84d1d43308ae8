# yaml-language-server: $schema=../../scenario.schema.json
formatVersion: 1
name: disk-invisible-to-guest
title: A pod stays in ContainerCreating, because its node cannot find a disk that is attached
source: https://github.com/kubernetes-sigs/vsphere-csi-driver/issues/2954
detector: disk-invisible-to-guest
story:
  trigger: A worker's VM is powered on without disk.EnableUUID, and a pod with a volume starts there.
  symptoms: The attach succeeds and the VM lists the disk, but every mount says that it is not attached to the node.
  repair: Set disk.EnableUUID, and power the VM off and on.
  try:
  - kubectl --context workload get volumeattachments
  - kubectl --context workload get events --field-selector reason=FailedMount
  - govc object.collect -type m / config.flags.diskUuidEnabled

params: {namespace: prod, cluster: shop, app: db, stuckFor: 2h}

world:
  flavour: tkg
  clusters:
  - name: $(cluster)
    namespace: $(namespace)
    version: v1.33.1
    controlPlane: {replicas: 1}
    pools: [{name: md-0, replicas: 1}]
    workloads: [{kind: StatefulSet, name: $(app), replicas: 1, volumes: 1}]

sequences:
  locate: [remember: {node: "workload.pods.named('$(app)-0')[0].spec.nodeName"}]
  power-cycle: [powerOff: $(node), powerOn: $(node), advance: 2m]
  trigger:
  - locate
  - configureVM: {vm: $(node), extraConfig: {disk.EnableUUID: ""}}
  - power-cycle
  enable: [configureVM: {vm: $(node), extraConfig: {disk.EnableUUID: "TRUE"}}]
  symptoms:
  - expect:
      within: 5m
      holdsFor: $(stuckFor)
      that:
        the volume is attached: >-
          workload.volumeattachments.exists(a, a.spec.nodeName == node && a.status.attached) && vcenter.vms.named(node)[0].diskIDs.size() > 0
        the mount fails: >-
          workload.events.exists(e, e.reason == 'FailedMount' && e.message.matches('NotFound desc = disk: 6000c29[0-9a-f]{25} not attached to node'))
        the pod cannot start: workload.pods.named('$(app)-0')[0].status.phase == 'Pending'
  running: [expect: {within: 5m, holdsFor: 10m, that: {the pod runs: healthy}}]

arms:
- {kind: control, name: power-cycle-alone, steps: [locate, power-cycle, running]}
- {kind: reproduce, steps: [trigger, symptoms]}
- {kind: repair, params: {stuckFor: 10m}, steps: [trigger, symptoms, enable, power-cycle, running]}
- {kind: wrong-fix, name: no-power-cycle, verdict: suspected, params: {stuckFor: 10m}, steps: [trigger, symptoms, enable, symptoms]}
