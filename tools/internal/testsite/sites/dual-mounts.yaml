apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {namespace: prod, name: erp}
spec: {topology: {classRef: {name: builtin-generic-v3.3.0}, version: v1.32.0}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata: {namespace: prod, name: erp-cp}
spec: {clusterName: erp, selector: {matchLabels: {cluster.x-k8s.io/control-plane: ""}}}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  namespace: prod
  name: erp-cp
  labels: {cluster.x-k8s.io/cluster-name: erp, topology.cluster.x-k8s.io/owned: ""}
  managedFields:
  - {manager: manager, operation: Update, fieldsV1: {"f:spec": {"f:kubeadmConfigSpec": {"f:mounts": {}}}}}
spec:
  replicas: 3
  version: v1.32.0
  machineTemplate: {spec: {infrastructureRef: {apiGroup: x.io, kind: X, name: x}}}
  kubeadmConfigSpec: {mounts: [[/dev/sdb1, /var/lib/etcd]], preKubeadmCommands: [/usr/bin/machineadm apply]}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  namespace: prod
  name: erp-cp-new
  creationTimestamp: "2025-01-01T10:30:00Z"
  labels: {cluster.x-k8s.io/cluster-name: erp, cluster.x-k8s.io/control-plane: ""}
spec:
  clusterName: erp
  version: v1.32.0
  bootstrap: {configRef: {apiGroup: x.io, kind: X, name: erp-cp-new}}
  infrastructureRef: {apiGroup: x.io, kind: X, name: x}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfig
metadata: {namespace: prod, name: erp-cp-new}
spec: {mounts: [[/dev/sdb1, /var/lib/etcd]], preKubeadmCommands: [/usr/bin/machineadm apply]}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {namespace: prod, name: erp-cp-old-a, labels: {cluster.x-k8s.io/cluster-name: erp, cluster.x-k8s.io/control-plane: ""}}
spec: {clusterName: erp, version: v1.32.0, bootstrap: {dataSecretName: x}, infrastructureRef: {apiGroup: x.io, kind: X, name: x}}
status: {nodeRef: {name: erp-cp-old-a}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {namespace: prod, name: erp-cp-old-b, labels: {cluster.x-k8s.io/cluster-name: erp, cluster.x-k8s.io/control-plane: ""}}
spec: {clusterName: erp, version: v1.32.0, bootstrap: {dataSecretName: x}, infrastructureRef: {apiGroup: x.io, kind: X, name: x}}
status: {nodeRef: {name: erp-cp-old-b}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {namespace: prod, name: erp-cp-old-c, labels: {cluster.x-k8s.io/cluster-name: erp, cluster.x-k8s.io/control-plane: ""}}
spec: {clusterName: erp, version: v1.32.0, bootstrap: {dataSecretName: x}, infrastructureRef: {apiGroup: x.io, kind: X, name: x}}
status: {nodeRef: {name: erp-cp-old-c}}
