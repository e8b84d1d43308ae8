apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {namespace: tkg, name: shop}
spec: {paused: false}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: VSphereVM
metadata: {namespace: tkg, name: shop-new, creationTimestamp: "2025-01-01T10:00:00Z", labels: {cluster.x-k8s.io/cluster-name: shop}}
spec: {template: ubuntu, network: {}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: vmware-system-capv, name: capv-controller-manager}
spec:
  selector: {matchLabels: {app: capv}}
  template: {metadata: {labels: {app: capv}}, spec: {containers: [{name: manager, image: capv}]}}
status: {replicas: 1, readyReplicas: 1}
---
apiVersion: v1
kind: Pod
metadata: {namespace: vmware-system-capv, name: capv-controller-manager-x1, creationTimestamp: "2025-01-01T01:00:00Z"}
spec: {containers: [{name: kube-rbac-proxy, image: proxy}, {name: manager, image: capv}]}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
