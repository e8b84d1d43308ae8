# yaml-language-server: $schema=../../scenario.schema.json
formatVersion: 1
name: control-plane-never-initialises
title: A new cluster's first VM boots, but its endpoint never answers
source: https://github.com/kubernetes-sigs/cluster-api-provider-vsphere/issues/1104
detector: control-plane-never-initialises
story:
  trigger: A cluster is created whose first node cannot start kube-vip, for lack of its image or of rights.
  symptoms: One VM runs. The control plane stays at WaitingForKubeadmInit, and no worker gets a VM.
  repair: Mend the cause, and delete the Machine, because kubeadm init runs only once.
  try:
  - kubectl get kcp,machines -n $(namespace)
  - kubectl logs -n capi-kubeadm-control-plane-system deploy/capi-kubeadm-control-plane-controller-manager --tail 2
  - vrepro node cat NODE /var/log/cloud-init-output.log

params: {namespace: prod, cluster: shop, nodes: 2, stuckFor: 1h, log: /var/log/syslog, cause: ImagePullBackOff}

world:
  flavour: tkg
  clusters:
  - {name: $(cluster), namespace: $(namespace), version: v1.30.4, absent: true, controlPlane: {replicas: 1, kubeVIP: true}, pools: [{name: md-0, replicas: 1}]}

sequences:
  create: [provision: $(namespace)/$(cluster)]
  no-registry: [guest: {vm: $(cluster)-*, condition: no-pull}]
  registry: [guest: {vm: $(cluster)-*, condition: healthy}]
  symptoms:
  - expect: {within: 5m, that: {the first VM is ready: "machines.exists(m, m.status.phase == 'Provisioned')"}}
  - remember: {first: "machines.filter(m, m.status.phase == 'Provisioned')[0].name()"}
  - expect:
      within: 10m
      holdsFor: $(stuckFor)
      that:
        the control plane waits: kubeadmcontrolplanes[0].because('WaitingForKubeadmInit').status == 'False'
        it has the only VM: vcenter.vms.filter(v, !v.template).map(v, v.name) == [first]
        kubeadm gave up: file(first, '/var/log/cloud-init-output.log').contains('error execution phase wait-control-plane')
        kube-vip is why: file(first, '$(log)').contains('$(cause)')
        nothing answers: "logs.exists(l, l.component == 'kubeadm-control-plane' && l.text.contains('cluster is not reachable'))"
  up: [expect: {within: 30m, that: {the cluster comes up: healthy && workload.nodes.size() == $(nodes)}}]

arms:
- {kind: control, steps: [create, up]}
- {kind: reproduce, name: no-image, steps: [no-registry, create, symptoms]}
- kind: reproduce
  name: admin-conf # A template from before Kubernetes 1.29.
  params: {stuckFor: 15m, log: /var/log/containers/kube-vip.log, cause: '"plndr-cp-lock" is forbidden'}
  steps:
  - hold: kubeadm-control-plane
  - create
  - patch: {resource: kubeadmcontrolplanes, merge: {spec: {kubeadmConfigSpec: {preKubeadmCommands: null}}}}
  - resume: kubeadm-control-plane
  - symptoms
- {kind: repair, params: {stuckFor: 15m}, steps: [no-registry, create, symptoms, registry, delete: {resource: machines, name: $(first)}, up]}
- {kind: wrong-fix, name: registry-only, params: {stuckFor: 15m}, steps: [no-registry, create, symptoms, registry, symptoms]}

scaffold:
  cases:
  - when: cluster.version.matches('^v1[.](.|1.|2[0-8])[.]')
    dropArms: [admin-conf]
    note: The arm admin-conf is left out, because it needs Kubernetes 1.29 or later.
