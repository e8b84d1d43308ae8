apiVersion: run.tanzu.vmware.com/v1alpha2
kind: TanzuKubernetesCluster
metadata: {namespace: apps, name: web, generation: 1}
spec:
  topology:
    controlPlane: {replicas: 1}
    nodePools: [{name: plain, labels: {tier: back}}, {name: edge, labels: {example.com/zone: a, tier: front}}]
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {namespace: apps, name: web, generation: 14}
spec:
  topology:
    classRef: {name: tkc}
    version: v1.30.0
    workers:
      machineDeployments:
      - name: edge
        class: pool
        variables: {overrides: [{name: nodePoolLabels, value: [{key: example.com/zone, value: a}, {key: tier, value: front}]}]}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  namespace: apps
  name: web-edge
  creationTimestamp: "2025-01-01T08:00:00Z"
  labels: {cluster.x-k8s.io/cluster-name: web, topology.cluster.x-k8s.io/deployment-name: edge}
  annotations: {machinedeployment.clusters.x-k8s.io/revision: "11"}
spec:
  clusterName: web
  replicas: 0
  selector: {}
  template:
    spec: {clusterName: web, bootstrap: {configRef: {apiGroup: x.io, kind: X, name: web-edge-b}}, infrastructureRef: {apiGroup: x.io, kind: X, name: x}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineSet
metadata:
  namespace: apps
  name: web-edge-b
  creationTimestamp: "2025-01-01T11:58:00Z"
  labels: {cluster.x-k8s.io/cluster-name: web, topology.cluster.x-k8s.io/deployment-name: edge}
spec:
  clusterName: web
  selector: {}
  template:
    spec: {clusterName: web, bootstrap: {configRef: {apiGroup: x.io, kind: X, name: web-edge-b}}, infrastructureRef: {apiGroup: x.io, kind: X, name: x}}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  namespace: apps
  name: web-edge-a
  creationTimestamp: "2025-01-01T11:40:00Z"
  labels: {cluster.x-k8s.io/cluster-name: web, topology.cluster.x-k8s.io/deployment-name: edge}
spec: {template: {spec: {joinConfiguration: {nodeRegistration: {kubeletExtraArgs: [{name: node-labels, value: "tier=front,example.com/zone=a"}]}}}}}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata: {namespace: apps, name: web-edge-b, creationTimestamp: "2025-01-01T11:58:00Z"}
spec: {template: {spec: {joinConfiguration: {nodeRegistration: {kubeletExtraArgs: [{name: node-labels, value: "example.com/zone=a,tier=front"}]}}}}}
---
# workload
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: apps, name: ingress}
spec:
  selector: {matchLabels: {app: ingress}}
  template: {metadata: {labels: {app: ingress}}, spec: {nodeSelector: {example.com/zone: a}, containers: [{name: main, image: ingress}]}}
