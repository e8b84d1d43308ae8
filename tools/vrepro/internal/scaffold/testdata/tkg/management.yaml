# Two clusters in older API versions. billing waits for a worker of its pool batch.
apiVersion: v1
kind: List
items:
- {apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: audit, namespace: default}}
- {apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: billing, namespace: team-9}, spec: {infrastructureRef: {kind: VSphereCluster}}}
- apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
  kind: KubeadmControlPlane
  metadata: {name: audit-cp, namespace: default, labels: {cluster.x-k8s.io/cluster-name: audit}}
  spec: {replicas: 1, version: v1.23.8+vmware.2}
- apiVersion: controlplane.cluster.x-k8s.io/v1beta1
  kind: KubeadmControlPlane
  metadata: {name: billing-cp, namespace: team-9, labels: &billing {cluster.x-k8s.io/cluster-name: billing}}
  spec: {replicas: 1, version: v1.24.9+vmware.1, kubeadmConfigSpec: {preKubeadmCommands: [login hunter2]}}
- apiVersion: cluster.x-k8s.io/v1beta1
  kind: MachineDeployment
  metadata: {name: billing-api, namespace: team-9, labels: *billing}
  spec: {replicas: 1, template: {spec: {bootstrap: {configRef: {name: api}}}}}
- {apiVersion: cluster.x-k8s.io/v1alpha3, kind: MachineDeployment, metadata: {name: billing-batch, namespace: team-9}, spec: {clusterName: billing, replicas: 2}}
- apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
  kind: KubeadmConfigTemplate
  metadata: {name: api, namespace: team-9}
  spec: {template: {spec: {joinConfiguration: {nodeRegistration: {kubeletExtraArgs: {node-labels: "edge=true,run.tanzu.vmware.com/tkr=v1.24.9"}}}}}}
- apiVersion: cluster.x-k8s.io/v1beta1
  kind: Machine
  metadata:
    {name: billing-batch-7xk2p, namespace: team-9, creationTimestamp: "2025-03-01T08:00:00Z",
     labels: &batch {cluster.x-k8s.io/cluster-name: billing, cluster.x-k8s.io/deployment-name: billing-batch}}
  spec: {version: v1.24.9+vmware.1, providerID: "vsphere://4201"}
  status: {nodeRef: {name: billing-batch-7xk2p}, conditions: [{type: Ready, status: "True", lastTransitionTime: "2025-03-01T12:00:00Z"}]}
- apiVersion: cluster.x-k8s.io/v1beta1
  kind: Machine
  metadata: {name: billing-batch-q9w4z, namespace: team-9, creationTimestamp: "2025-03-01T09:00:00Z", labels: *batch}
  spec: {version: v1.24.9+vmware.1}
  status: {conditions: [{type: Ready, status: "False", reason: Odd, message: the datastore is full, lastTransitionTime: "2025-03-01T09:01:00Z"}]}
- apiVersion: cluster.x-k8s.io/v1beta1
  kind: MachineHealthCheck
  metadata: {name: billing, namespace: team-9}
  spec: {clusterName: billing, nodeStartupTimeout: 20m, maxUnhealthy: 40%, unhealthyConditions: [{type: Ready, status: Unknown, timeout: 12m}]}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: capv-controller-manager, namespace: capv-system}
  spec: {template: {spec: {containers: [{name: manager, image: "example.com/capv:v1.7.3_vmware.1"}]}}}
- {apiVersion: v1, kind: Secret, metadata: {name: billing, namespace: team-9}, stringData: {password: hunter2}}
