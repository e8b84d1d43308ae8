# yaml-language-server: $schema=../../scenario.schema.json
formatVersion: 1
name: daemonset-volume-blocks-deletion
title: A worker stays in Deleting, because a DaemonSet's pod keeps a volume attached
source: https://github.com/kubernetes-sigs/cluster-api/issues/6285
detector: daemonset-volume-blocks-deletion
story:
  trigger: A DaemonSet's pod has a persistent volume. Its Machine is deleted, under a Cluster API older than v1.9.
  symptoms: The drain ends, and the Machine waits for ever for a volume that nothing is trying to detach.
  repair: Keep the DaemonSet off the Node with a taint, and delete its pod.
  try:
  - kubectl get machines -n $(namespace)
  - kubectl --context workload get pods,volumeattachments -o wide

params:
  {namespace: prod, cluster: shop, pool: md-0, workers: 1, capi: v1.3.0, fixed: v1.9.0, stuckFor: 1h,
   volume: {name: data, persistentVolumeClaim: {claimName: collector}}}

world:
  flavour: tkg
  clusters:
  - name: $(cluster)
    namespace: $(namespace)
    version: v1.33.1
    controlPlane: {replicas: 1}
    pools: [{name: $(pool), replicas: $(workers)}]

sequences:
  daemon:
  - release: {capi: $(capi)}
  - remember: {victim: "machines.filter(m, m.label('cluster.x-k8s.io/deployment-name') != '')[0].name()"}
  - create:
      in: workload
      object:
        apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: collector}
        spec: {storageClassName: vsphere, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - create:
      in: workload
      object:
        apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: collector}
        spec:
          selector: {matchLabels: {app: collector}}
          template:
            metadata: {labels: {app: collector}}
            spec:
              # A vSphere disk attaches to one node only.
              nodeSelector: {kubernetes.io/hostname: $(victim)}
              containers: [{name: collector, image: collector, volumeMounts: [{name: data, mountPath: /data}]}]
              volumes: [$(volume)]
  - expect: {within: 5m, that: {its pod runs: "workload.pods.exists(p, p.label('app') == 'collector' && p.status.phase == 'Running')"}}
  delete-its-machine: [delete: {resource: machines, name: $(victim)}]
  blocked:
  - expect:
      within: 10m
      holdsFor: $(stuckFor)
      that:
        the drain is over, and the Machine waits for volumes: >-
          machines.exists(m, m.name() == victim && m.condition('DrainingSucceeded').status == 'True' &&
            m.condition('VolumeDetachSucceeded').reason == 'WaitingForVolumeDetach')
        the pod was not evicted: workload.pods.exists(p, p.label('app') == 'collector' && p.spec.nodeName == victim && !p.deleting())
        no detach is asked for: workload.volumeattachments.exists(a, a.spec.nodeName == victim && a.status.attached && !a.deleting())
      logs: [{from: capi@$(capi), text: Waiting for node volumes to be detached}]
  replaced:
  - expect: {within: 15m, that: {the Machine is replaced: "healthy && machines.all(m, m.name() != victim)"}}

arms:
- {kind: control, name: no-claim, params: {volume: {name: data, emptyDir: {}}}, steps: [daemon, delete-its-machine, replaced]}
- {kind: reproduce, steps: [daemon, detect: {verdict: clear, risk: true}, delete-its-machine, blocked]}
- {kind: repair, params: {stuckFor: 15m}, steps: [daemon, delete-its-machine, blocked, fix: {}, replaced]}
- {kind: fixed-release, params: {capi: $(fixed)}, steps: [daemon, delete-its-machine, replaced]}
