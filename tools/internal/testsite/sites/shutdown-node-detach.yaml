# workload
apiVersion: v1
kind: PersistentVolume
metadata: {name: data}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], vsphereVolume: {volumePath: "[pod/LocalDS_0] data"}}
---
# workload
apiVersion: v1
kind: Node
metadata: {name: node-b}
status: {volumesAttached: [{name: "kubernetes.io/vsphere-volume/[LocalDS_0] data.vmdk", devicePath: /dev/sdb}]}
