# Starts vm-operator's own manager, which a world cannot yet serve: docs/real.md says how far it gets. Copy this file
# to the root of a checkout.
formatVersion: 1
component: vm-operator
checkout: .
args:
- --kubeconfig=$(kubeconfig)
- --enable-leader-election=false
- --health-addr=127.0.0.1:$(port:health)
- --metrics-addr=0
- --profiler-address=0
- --pod-namespace=$(namespace)
- --webhook-service-container-port=$(port:webhook)
- --webhook-secret-volume-mount-path=$(certDir)
# Its own kinds do not fit the world's, whose classes and images are not namespaced.
crds: [config/crd/external-crds]
objects:
- apiVersion: v1
  kind: ConfigMap
  metadata: {namespace: kube-system, name: wcp-cluster-capabilities}
- apiVersion: v1
  kind: Secret
  metadata: {namespace: $(namespace), name: wcp-vmop-sa-vc-auth}
  stringData: {username: $(vcenterUsername), password: $(vcenterPassword)}
- apiVersion: v1
  kind: ConfigMap
  metadata: {namespace: $(namespace), name: vsphere.provider.config.vmoperator.vmware.com}
  data:
    VcPNID: $(vcenterHost)
    VcPort: "$(vcenterPort)"
    CAFilePath: $(vcenterCA)
    Datacenter: datacenter-2
    Datastore: datastore1
    StorageClassRequired: "false"
