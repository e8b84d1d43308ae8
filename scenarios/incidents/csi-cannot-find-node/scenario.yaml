# yaml-language-server: $schema=../../scenario.schema.json
formatVersion: 1
name: csi-cannot-find-node
title: No volume attaches to a new node, because the CSI driver cannot find its VM
source: https://github.com/kubernetes-sigs/vsphere-csi-driver/issues/141
detector: csi-cannot-find-node
story:
  trigger: A new node's kubelet lacks --cloud-provider=external, so the cloud provider never gives it a providerID. A pod moves there.
  symptoms: The Node is Ready and its VM runs, but every attach fails with "virtual machine wasn't found".
  repair: Give the Node the uninitialized taint, so that the cloud provider initialises it.
  try:
  - kubectl --context workload get nodes -o custom-columns=NAME:.metadata.name,ID:.spec.providerID
  - kubectl --context workload describe volumeattachments

params: {namespace: prod, cluster: shop, pool: md-0, app: db, fixed: v2.7.0, stuckFor: 2h}

world:
  flavour: tkg
  releases: {csi: v1.0.1, kubeadm-bootstrap: v1.3.0} # Later workers join with a taint that keeps pods away until they have an ID.
  clusters:
  - name: $(cluster)
    namespace: $(namespace)
    version: v1.33.1
    controlPlane: {replicas: 1}
    pools: [{name: $(pool), replicas: 1}]
    workloads: [{kind: StatefulSet, name: $(app), replicas: 1, volumes: 1}]

sequences:
  join:
  - hold: cloud-provider
  - scale: {pool: $(pool), by: 1}
  - expect: {within: 10m, that: {a Node joins: "workload.nodes.exists(n, !has(n.spec.providerID) && n.condition('Ready').status == 'True')"}}
  - remember: {added: "workload.nodes.filter(n, !has(n.spec.providerID))[0].name()"}
  drop-the-flag:
  - patch: {resource: kubeadmconfigtemplates, merge: {spec: {template: {spec: {joinConfiguration: {nodeRegistration: {kubeletExtraArgs: [{name: v, value: "2"}]}}}}}}}
  move-the-pod:
  - resume: cloud-provider
  - patch:
      in: workload
      resource: nodes
      where: self.name() != added && !('node-role.kubernetes.io/control-plane' in self.metadata.labels)
      merge: {spec: {unschedulable: true}}
  - delete: {in: workload, resource: pods, name: $(app)-0}
  - expect: {within: 5m, that: {the pod has moved: "workload.pods.named('$(app)-0').exists(p, p.spec.nodeName == added)"}}
  - patch: {in: workload, resource: nodes, where: has(self.spec.unschedulable), merge: {spec: {unschedulable: null}}}
  symptoms:
  - expect:
      within: 5m
      holdsFor: $(stuckFor)
      that:
        the Node is Ready, with no providerID: workload.nodes.named(added).exists(n, n.condition('Ready').status == 'True' && !has(n.spec.providerID))
        its VM runs: vcenter.vms.named(added)[0].poweredOn
        the attach fails: >-
          workload.volumeattachments.exists(a, a.spec.nodeName == added && a.status.attachError.message.contains("virtual machine wasn't found"))
        the pod cannot start: workload.pods.named('$(app)-0')[0].status.phase == 'Pending'
      logs: [{from: csi@v1.0.1, text: Empty nodeUUID observed in cache}]
  running:
  - expect: {within: 10m, that: {the pod runs on the new node: "workload.pods.named('$(app)-0').exists(p, p.spec.nodeName == added && p.status.phase == 'Running')"}}

arms:
- {kind: control, name: initialised-late, steps: [join, move-the-pod, running]}
# The Machine cannot find its Node either.
- {kind: reproduce, suspects: [node-never-initialised], steps: [drop-the-flag, join, move-the-pod, symptoms]}
- {kind: repair, params: {stuckFor: 10m}, steps: [drop-the-flag, join, move-the-pod, symptoms, fix: {}, running]}
- kind: fixed-release
  suspects: [node-never-initialised]
  steps: [release: {csi: $(fixed)}, drop-the-flag, join, move-the-pod, running, advance: 10m]
- kind: repair
  name: csi-started-first
  steps:
  - patch:
      in: workload
      resource: deployments
      name: vsphere-csi-controller
      merge: {spec: {template: {spec: {tolerations: [operator: Exists]}}}}
  - delete: {in: workload, resource: statefulsets, name: $(app)} # An attach would make the driver look for a VM.
  - advance: 2m
  - link: {client: cloud-provider, condition: refuse}
  # The Nodes register afresh, as in a new cluster.
  - guest: {vm: $(cluster)-*, condition: no-heartbeat}
  - delete: {in: workload, resource: nodes}
  - advance: 2m
  - guest: {vm: $(cluster)-*, condition: healthy}
  - advance: 2m
  - link: {client: cloud-provider, condition: healthy}
  - create:
      in: workload
      object:
        apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: first, namespace: default}
        spec: {storageClassName: vsphere, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - expect:
      within: 10m
      holdsFor: 30m
      that:
        every Node has its providerID by now: workload.nodes.size() > 1 && workload.nodes.all(n, has(n.spec.providerID))
        the claim gets no volume: >-
          workload.persistentvolumeclaims.exists(c, c.status.phase == 'Pending' && c.events().exists(e, e.message.contains('Empty List of Node VMs')))
  - fix: {}
  - expect: {within: 10m, that: {the claim is bound: "workload.persistentvolumeclaims.all(c, c.status.phase == 'Bound')"}}

scaffold:
  needs: {addsWorker: true}
