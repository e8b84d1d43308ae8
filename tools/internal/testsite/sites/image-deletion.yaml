apiVersion: vmoperator.vmware.com/v1alpha1
kind: VirtualMachine
metadata: {namespace: team, name: db-old, labels: {capv.vmware.com/cluster.name: db}}
spec:
  imageName: photon-1
  className: small
  powerState: poweredOn
  volumes: [{name: a, persistentVolumeClaim: {claimName: a}}, {name: b, persistentVolumeClaim: {claimName: b}}]
---
apiVersion: vmoperator.vmware.com/v1alpha1
kind: VirtualMachineImage
metadata: {name: photon-2}
spec: {type: ovf, imageID: "2", providerRef: {kind: ContentLibraryProvider, name: provider}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  namespace: team
  name: db-old
  deletionTimestamp: "2025-01-01T10:00:00Z"
  finalizers: [machine.cluster.x-k8s.io]
  labels: {cluster.x-k8s.io/cluster-name: db}
spec: {clusterName: db, bootstrap: {dataSecretName: x}, infrastructureRef: {apiGroup: x.io, kind: X, name: db-old}}
status:
  conditions: [{type: Deleting, status: "True", reason: WaitingForVolumeDetach, message: "", lastTransitionTime: "2025-01-01T10:00:00Z"}]
---
apiVersion: vmoperator.vmware.com/v1alpha1
kind: ContentSourceBinding
metadata: {namespace: team, name: binding}
contentSourceRef: {name: source}
---
apiVersion: vmoperator.vmware.com/v1alpha1
kind: ContentSource
metadata: {name: source}
spec: {providerRef: {kind: ContentLibraryProvider, name: provider}}
---
apiVersion: vmoperator.vmware.com/v1alpha1
kind: ContentLibraryProvider
metadata: {name: provider}
spec: {uuid: library-id}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: vmware-system-vmop, name: vmop-controller-manager}
spec:
  selector: {matchLabels: {app: vmop}}
  template: {metadata: {labels: {app: vmop}}, spec: {containers: [{name: manager, image: vmop}]}}
---
# workload
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: csi-a, deletionTimestamp: "2025-01-01T10:00:00Z", finalizers: [external-attacher/csi-vsphere-vmware-com]}
spec: {attacher: csi.vsphere.vmware.com, nodeName: db-old, source: {persistentVolumeName: a}}
status:
  attached: true
  detachError: {message: "denied the request: error validating image hardware version for PVC: photon-1 not found"}
