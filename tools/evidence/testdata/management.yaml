apiVersion: v1
items:
- apiVersion: cluster.x-k8s.io/v1beta1
  kind: Cluster
  metadata:
    creationTimestamp: "2025-01-01T08:00:00Z"
    name: shop
    namespace: tkg
- apiVersion: cluster.x-k8s.io/v1beta1
  kind: Machine
  metadata:
    labels:
      cluster.x-k8s.io/cluster-name: shop
    name: shop-a
    namespace: tkg
  spec:
    providerID: vsphere://42a
  status:
    conditions:
    - lastTransitionTime: "2025-01-01T12:00:00Z"
      message: café
      status: "True"
      type: Ready
    nodeRef:
      name: shop-a
- apiVersion: machine.openshift.io/v1beta1
  kind: Machine
  metadata:
    name: other
    namespace: tkg
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
  kind: VSphereVM
  metadata:
    creationTimestamp: "2025-01-01T10:00:00Z"
    labels:
      cluster.x-k8s.io/cluster-name: shop
    name: shop-b
    namespace: tkg
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2025-01-01T01:00:00Z"
    name: capv-controller-manager-x1
    namespace: capv-system
  spec:
    containers:
    - name: manager
  status:
    conditions:
    - status: "True"
      type: Ready
    phase: Running
- apiVersion: v1
  data:
    password: aHVudGVyMg==
  kind: Secret
  metadata:
    name: shop
    namespace: tkg
kind: List
metadata:
  resourceVersion: ""
