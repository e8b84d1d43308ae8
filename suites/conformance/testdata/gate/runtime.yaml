formatVersion: 1
name: runtime
title: What the harness can do to a real process
world:
  flavour: tkg
  clusters: [{name: shop, namespace: prod, version: v1.33.1, controlPlane: {replicas: 1}, pools: [{name: md-0, replicas: 1}]}]
sequences:
  healthy: [expect: {within: 1m, that: {the cluster is healthy: healthy}}]
  grow: [remember: {before: machines.size()}, scale: {pool: md-0, by: 1}]
  stuck:
  - expect: {within: 1m, holdsFor: 3m, that: {the new Machine gets no VM: "machines.size() == before + 1 && vcenter.vms.filter(vm, vm.poweredOn).size() == before"}}
  grown:
  - expect: {within: 20m, that: {the new Machine runs: healthy && machines.size() == before + 1}}
arms:
- kind: repair
  name: links
  steps:
  - link: {client: capv, condition: hang}
  - grow
  - stuck
  - link: {client: capv, condition: healthy}
  - grown
  - link: {client: capv, to: management, condition: refuse}
  - grow
  - stuck
  - callFault: {client: capv, method: CloneVM_Task, effect: delay, delay: 2m}
  - restart: capv
  - link: {client: capv, to: management, condition: healthy}
  - grown
- kind: repair
  name: manifests-and-restarts
  steps:
  - patch: {resource: vspherevms, limit: 1, merge: {spec: {template: another}}}
    fails: a VM keeps its template
  - script: |
      kubectl get widgets.example.com first -o 'jsonpath={.vcenter}' | grep '^https://127.0.0.1:'
      kubectl get crd vspherevms.infrastructure.cluster.x-k8s.io -o 'jsonpath={.metadata.annotations}' | grep from-the-build
      kubectl logs -n capv-system deploy/capv-controller-manager | grep 'Starting workers'
      kubectl rollout restart -n capv-system deploy/capv-controller-manager
  - advance: 1m
  - crash: {component: capv}
  - grow
  - grown
  - webhookCertificate: {component: capv, change: expire}
  - patch: {resource: vspherevms, limit: 1, merge: {metadata: {annotations: {example.com/poke: now}}}}
    fails: certificate has expired
  - webhookCertificate: {component: capv, change: reissue}
  - patch: {resource: vspherevms, limit: 1, merge: {metadata: {annotations: {example.com/poke: now}}}}
- kind: repair
  name: crash
  steps:
  - script: kill -ABRT "$(cat "$GATE_PID_FILE")"
  - advance: 1m
  - healthy
- kind: repair
  name: unmet-fault
  steps:
  - link: {client: capv, to: workload, condition: refuse}
  - advance: 10s
  - link: {client: capv, to: workload, condition: healthy}
  - healthy
- kind: repair
  name: unobserved-call
  steps: [awaitCall: {client: capv, method: CreateSnapshot_Task, within: 10s}, healthy]
- kind: repair
  name: hold
  steps: [hold: capv, resume: capv, healthy]
