# Untested: no build of vm-operator has been run with this file. Copy it to the root of a checkout, and build
# there with
#   go build -o bin/manager .
#   kustomize build config/crd > bin/crds.yaml
# The build must serve vmoperator.vmware.com/v1alpha1. A world has no availability zones, storage policies or
# network operator, so a build that insists on them needs more under "crds" and "objects".
formatVersion: 1
component: vm-operator
command: bin/manager
args:
- --kubeconfig=$(kubeconfig)
- --enable-leader-election=false
- --health-addr=127.0.0.1:$(port:health)
- --metrics-addr=0
- --profiler-address=127.0.0.1:$(port:profiler)
- --pod-namespace=$(namespace)
# vm-operator has no flag for its webhook server's host, and listens on every interface.
- --webhook-service-container-port=$(port:webhook)
- --webhook-secret-volume-mount-path=$(certDir)
ready: http://127.0.0.1:$(port:health)/readyz
crds: [bin/crds.yaml, config/crd/external-crds]
webhooks: [config/webhook/manifests.yaml]
objects:
- apiVersion: v1
  kind: Secret
  metadata: {namespace: $(namespace), name: vcenter-credentials}
  stringData: {username: $(vcenterUsername), password: $(vcenterPassword)}
- apiVersion: v1
  kind: ConfigMap
  metadata: {namespace: $(namespace), name: vsphere.provider.config.vmoperator.vmware.com}
  data:
    VcPNID: $(vcenterHost)
    VcPort: "$(vcenterPort)"
    VcCredsSecretName: vcenter-credentials
    CAFilePath: $(vcenterCA)
    Datacenter: datacenter-1
    Datastore: datastore1
    StorageClassRequired: "false"
patience: 2m
