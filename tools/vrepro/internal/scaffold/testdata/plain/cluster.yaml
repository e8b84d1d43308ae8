# A cluster that nothing manages.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata: {name: ocp-master1.example.com, labels: {node-role.kubernetes.io/master: "true"}}
  status: &status {nodeInfo: {kubeletVersion: v1.9.1+a0ce1bc657}}
- {apiVersion: v1, kind: Node, metadata: {name: ocp-app1.example.com, labels: {region: app, rack: a, kubernetes.io/hostname: ocp-app1}}, status: *status}
- {apiVersion: v1, kind: Node, metadata: {name: ocp-app2.example.com, labels: {region: app, rack: b}}, status: *status}
- {apiVersion: v1, kind: Node, metadata: {name: ocp-infra1.example.com, labels: {region: infra}}, status: *status}
- {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: mongo, namespace: default}, spec: {replicas: 3, volumeClaimTemplates: [metadata: {name: data}]}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: router, namespace: default}, spec: {replicas: 2, template: {spec: {nodeSelector: {region: infra}}}}}
- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: logs, namespace: default}}
