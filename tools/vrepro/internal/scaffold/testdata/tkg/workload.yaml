apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Node, metadata: {name: billing-batch-7xk2p}, spec: {providerID: "vsphere://4201"}}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: ledger, namespace: books}
  spec:
    replicas: 2
    volumeClaimTemplates: [metadata: {name: data}]
    template: {spec: {containers: [{name: db, env: [{name: KEY, value: hunter2}]}]}}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: front, namespace: books}
  spec: {replicas: 2, template: {metadata: {labels: {run: front}}, spec: {nodeSelector: {edge: "true", kubernetes.io/os: linux}}}}
- {apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: keep, namespace: books}, spec: {minAvailable: 100%, selector: {matchLabels: {run: front}}}}
- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: shipper, namespace: logs}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: coredns, namespace: kube-system}, spec: {replicas: 2}}
