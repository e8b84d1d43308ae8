formatVersion: 1
name: core-decisions
title: Each arm shows a defect of Cluster API or IPAM that no built-in release has
world:
  flavour: tkg
  customReleases:
  - {component: capi, name: patient, choices: {unreachable-node-drain: wait}}
  - {component: capi, name: forgetful, choices: {unfinished-drain: forget, running-timeout: forget}}
  - {component: capi, name: hasty, choices: {volume-wait: none, node-deletion: first, startup-timeout: from-creation}}
  - {component: capi, name: thorough, choices: {drain-in-deleted-cluster: drain, exempt-machine: check}}
  - {component: capi, name: careless, choices: {cluster-deletion: all-at-once, refused-machine: leak, new-part-owner: nobody, scale-down-order: equal}}
  - {component: capi, name: strict, from: v1.9.0, choices: {missing-template: stop}}
  - {component: capi, name: eager, choices: {deleting-machine: replace, deleting-machine-timeouts: skip, late-node: miss, uncached-machine: go-on}}
  - {component: ipam, name: careful, choices: {uncached-address: wait}}
  - {component: ipam, name: flawed, choices: {failed-allocation: give-up, claim-without-cluster: skip, deleted-pool: at-once}}
  clusters:
  - name: shop
    namespace: prod
    version: v1.33.1
    controlPlane: {replicas: 1}
    pools: [{name: md-0, replicas: 1}]
    workloads: [{kind: StatefulSet, name: db, replicas: 1, volumes: 1}]
params:
  workers: machines.filter(m, m.name().contains('-md-0-'))
  hook: {metadata: {annotations: {pre-terminate.delete.hook.machine.cluster.x-k8s.io/hold: ""}}}
  draining: machines.exists(m, m.name() == worker && m.condition('Deleting').reason == 'DrainingNode')
sequences:
  pick: [remember: {worker: "$(workers)[0].name()"}]
  delete: [delete: {resource: machines, name: $(worker)}]
  newest: [release: {capi: v1.14.2}]
  replaced: [expect: {within: 30m, that: {it is replaced: "healthy && machines.all(m, m.name() != worker)"}}]
  budget:
  - create:
      in: workload
      object: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db}, spec: {minAvailable: 1, selector: {matchLabels: {app: db}}}}
  health-check:
  - create:
      object:
        apiVersion: cluster.x-k8s.io/v1beta2
        kind: MachineHealthCheck
        metadata: {name: workers, namespace: prod}
        spec:
          clusterName: shop
          selector: {matchLabels: {cluster.x-k8s.io/deployment-name: shop-md-0}}
          checks: {nodeStartupTimeoutSeconds: 600, unhealthyNodeConditions: [{type: Ready, status: Unknown, timeoutSeconds: 600}]}
  two-claims-for-one-address:
  - create:
      object:
        apiVersion: ipam.cluster.x-k8s.io/v1alpha2
        kind: InClusterIPPool
        metadata: {name: one}
        spec: {addresses: [127.9.0.5], prefix: 24, gateway: 127.9.0.1}
  - create:
      object: &claim
        apiVersion: ipam.cluster.x-k8s.io/v1beta2
        kind: IPAddressClaim
        metadata: {name: first}
        spec: {poolRef: {apiGroup: ipam.cluster.x-k8s.io, kind: InClusterIPPool, name: one}}
  - create: {object: {<<: *claim, metadata: {name: second}}}
arms:
- kind: control
  name: drains
  steps:
  - release: {capi: forgetful}
  - pick
  - budget
  - delete
  - advance: 5m
  - delete: {in: workload, resource: poddisruptionbudgets}
  - expect:
      holdsFor: 8m
      that: {nothing evicts the pod: "workload.pods.exists(p, p.name() == 'db-0' && p.spec.nodeName == worker && !p.deleting())"}
      logs: [{from: capi@forgetful, text: Drain not completed yet}]
  - hold: capi
  - guest: {vm: $(worker), condition: no-heartbeat}
  - advance: 2m
  - release: {capi: patient}
  - expect:
      holdsFor: 10m
      that:
        the drain waits for the silent Node: $(draining)
        the image tag names the release: deployments.exists(d, d.spec.template.spec.containers[0].image.endsWith(':patient'))
  - newest
  - replaced
- kind: control
  name: hasty-deletion
  steps:
  - release: {capi: hasty}
  - pick
  - hold: csi
  - hold: capv
  - delete
  - expect:
      within: 5m
      that:
        the Node goes first: workload.nodes.all(n, n.name() != worker) && vcenter.vms.exists(vm, vm.name == worker && vm.poweredOn)
        the VM is to go with its volume: vspheremachines.exists(m, m.deleting()) && vcenter.vms.exists(vm, vm.name == worker && vm.disks.size() == 1)
  - resume: csi
  - resume: capv
  - replaced
- kind: control
  name: cluster-deletion
  steps:
  - release: {capi: thorough}
  - pick
  - budget
  - patch: {resource: machines, name: $(worker), merge: $(hook)}
  - delete: {resource: clusters}
  - expect: {within: 2m, holdsFor: 3m, that: {the budget holds all up: "$(draining) && !kubeadmcontrolplanes[0].deleting()"}}
  - release: {capi: careless}
  - expect: {within: 1m, that: {the control plane goes before the worker: "kubeadmcontrolplanes[0].deleting() && $(workers).size() == 1"}}
- kind: control
  name: machine-sets
  steps:
  - release: {capi: careless}
  - admission: {name: quota.example.com, resources: [machines], operations: [CREATE], deny: over quota}
  - scale: {pool: md-0, to: 2}
  - expect: {within: 5m, that: {parts pile up with no owner: "vspheremachines.filter(m, !has(m.metadata.ownerReferences)).size() > 1"}}
  - removeAdmission: {name: quota.example.com}
  - expect: {within: 10m, that: {the pool grows: healthy}}
  - remember: {worker: "$(workers)[0].name()", other: "$(workers)[1].name()"}
  - patch: {resource: machines, where: "self.name() in [worker, other]", merge: $(hook)}
  - patch: {resource: machines, name: $(worker), merge: {metadata: {annotations: {cluster.x-k8s.io/delete-machine: ""}}}}
  - delete: {resource: machines, name: $(other)}
  - scale: {pool: md-0, to: 1}
  - expect: {within: 1m, that: {both go where one should: "$(workers).filter(m, m.deleting()).size() == 2"}}
- kind: control
  name: missing-template
  steps:
  - release: {capi: strict}
  - pick
  - delete: {resource: vspheremachinetemplates}
  - setReplicas: {resource: machinesets, to: 0}
  - expect: {holdsFor: 5m, that: {the Machine stays: "$(workers).exists(m, !m.deleting())"}}
  - newest
  - expect: {within: 5m, that: {it goes: "machines.all(m, m.name() != worker)"}}
- kind: control
  name: health-checks
  steps:
  - release: {capi: forgetful}
  - pick
  - health-check
  - guest: {vm: $(worker), condition: no-heartbeat}
  - expect: {holdsFor: 20m, that: {the timeout passes unseen: "$(workers).exists(m, m.name() == worker && !m.deleting())"}}
  - patch: {resource: machines, name: $(worker), merge: {metadata: {annotations: {cluster.x-k8s.io/skip-remediation: ""}}}}
  - release: {capi: thorough}
  - replaced
  - release: {capi: hasty}
  - remember: {first: "$(workers)[0].name()"}
  - hold: capv
  - scale: {pool: md-0, by: 1}
  - advance: 8m
  - remember: {late: "$(workers).filter(m, m.name() != first)[0].name()"}
  - guest: {vm: $(late), condition: no-join}
  - resume: capv
  - expect: {within: 2m, that: {its VM is ready: "machines.exists(m, m.name() == late && m.condition('InfrastructureReady').status == 'True')"}}
  - expect: {within: 3m, that: {its wait for the VM counts against it: "machines.all(m, m.name() != late || m.deleting())"}}
- kind: control
  name: addresses
  steps:
  - release: {ipam: flawed}
  - two-claims-for-one-address
  - advance: 1m
  - delete: {resource: ipaddressclaims, name: first}
  - expect: {within: 1m, holdsFor: 30m, that: {the free address is not given out: ipaddresses.size() == 0 && ipaddressclaims.size() == 1}}
  - restart: ipam
  - expect: {within: 1m, that: {a restart binds it: ipaddresses.size() == 1}}
  - patch: {resource: ipaddressclaims, merge: {metadata: {labels: {cluster.x-k8s.io/cluster-name: gone}}}}
  - delete: {resource: ipaddressclaims}
  - delete: {resource: inclusterippools}
  - expect: {within: 1m, holdsFor: 30m, that: {the claim outlasts its pool: inclusterippools.size() == 0 && ipaddressclaims.size() == 1}}
  - release: {ipam: v1.0.0}
  - expect: {within: 1m, that: {it is released: ipaddressclaims.size() + ipaddresses.size() == 0}}
- kind: control
  name: uncached-address
  steps:
  - cacheLag: {component: ipam, resource: ipaddresses, by: 3s}
  - release: {ipam: careful}
  - two-claims-for-one-address
  - expect: {within: 1m, holdsFor: 1m, that: {one claim has it: ipaddresses.size() == 1}}
  - delete: {resource: ipaddressclaims}
  - delete: {resource: inclusterippools}
  - advance: 1m
  - release: {ipam: v1.0.0}
  - two-claims-for-one-address
  - expect: {within: 1m, that: {both have it: "ipaddresses.filter(a, a.spec.address == '127.9.0.5').size() == 2"}}
- kind: control
  name: deleting-machines
  steps:
  - release: {capi: eager}
  - pick
  - budget
  - delete
  - patch: {resource: machinedeployments, merge: {spec: {template: {spec: {deletion: {nodeDrainTimeoutSeconds: 60}}}}}}
  - expect: {within: 1m, holdsFor: 5m, that: {it is replaced and the timeout does not reach it: "$(draining) && $(workers).size() == 2"}}
  - newest
  - expect: {within: 1m, that: {the timeout ends the drain: "!$(draining)"}}
- kind: control
  name: late-node
  steps:
  - release: {capi: eager}
  - pick
  - scale: {pool: md-0, by: 1}
  - expect: {within: 5m, that: {a VM is on: "vcenter.vms.filter(vm, vm.poweredOn).size() == 3"}}
  - hold: capi
  - remember: {late: "$(workers).filter(m, m.name() != worker)[0].name()"}
  - expect: {within: 5m, that: {it joins: "workload.nodes.exists(n, n.name() == late && has(n.spec.providerID))"}}
  - hold: capv
  - delete: {resource: machines, name: $(late)}
  - resume: capi
  - expect:
      within: 1m
      that: {its Node is not drained: "vspheremachines.exists(m, m.deleting()) && workload.nodes.exists(n, n.name() == late && !has(n.spec.unschedulable))"}
- kind: control
  name: uncached-machine
  steps:
  - release: {capi: eager}
  - cacheLag: {component: capi, resource: machines, by: 30s}
  - scale: {pool: md-0, by: 1}
  - expect: {within: 1m, that: {it creates too many: created.machines.size() > 1}}
