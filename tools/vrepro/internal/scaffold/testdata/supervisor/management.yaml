# A TanzuKubernetesCluster in the middle of an upgrade, and a cluster with a class that is not modelled.
apiVersion: v1
kind: List
items:
- apiVersion: run.tanzu.vmware.com/v1alpha3
  kind: TanzuKubernetesCluster
  metadata: {name: maps, namespace: geo}
  spec:
    topology:
      controlPlane: {replicas: 1, tkr: {reference: {name: v1.27.11---vmware.1-fips.1-tkg.2}}}
      nodePools:
      - {name: edge, replicas: 1, labels: {a: "1", b: "2"}}
      - name: tiles
        replicas: 2
        labels: {example.com/disk: ssd, gpu: "", rack: "7"}
        volumes: [{name: cache, mountPath: /var/cache/tiles, capacity: {storage: 40Gi}}]
- apiVersion: cluster.x-k8s.io/v1beta1
  kind: Machine
  metadata:
    name: maps-tiles-b5n8d
    namespace: geo
    deletionTimestamp: "2025-03-01T09:00:00Z"
    labels: {cluster.x-k8s.io/cluster-name: maps, topology.cluster.x-k8s.io/deployment-name: tiles}
  spec: {version: v1.26.13+vmware.1-fips.1, providerID: "vsphere://4202"}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  metadata: {name: routes, namespace: nav}
  spec:
    topology:
      classRef: {name: builtin-generic-v3.4.0}
      version: v1.32.0+vmware.6
      controlPlane: {replicas: 1, variables: {overrides: [{name: volumes, value: [{name: etcd, mountPath: /var/lib/etcd-data}]}]}}
      workers:
        machineDeployments:
        - {name: small, replicas: 1, variables: {overrides: [{name: node, value: {labels: {size: s}}}]}}
        - {name: spare, replicas: 0}
