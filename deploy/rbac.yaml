# The least that "vrepro detect" and "vrepro collect" need. It allows no writes and no Secrets.
# Apply it to the management cluster and to each workload cluster, then bind it:
#
#   kubectl create clusterrolebinding vrepro-reader --clusterrole vrepro-reader --user NAME
#
# and, in each namespace where a controller runs, such as capv-system:
#
#   kubectl create rolebinding vrepro-log-reader -n NAMESPACE --clusterrole vrepro-log-reader --user NAME
#
# A rules file that names other kinds needs "list" on those too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: vrepro-reader
rules:
- apiGroups: [""]
  resources: [events, nodes, persistentvolumeclaims, persistentvolumes, pods]
  verbs: [list]
- apiGroups: [apps]
  resources: [daemonsets, deployments, statefulsets]
  verbs: [list]
- apiGroups: [storage.k8s.io]
  resources: [csinodes, volumeattachments]
  verbs: [list]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [list]
- apiGroups: [ipam.cluster.x-k8s.io]
  resources: [globalinclusterippools, inclusterippools, ipaddressclaims, ipaddresses]
  verbs: [list]
- apiGroups: [cns.vmware.com]
  resources: [cnsnodevmattachments]
  verbs: [list]
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters, machinedeployments, machinehealthchecks, machines, machinesets]
  verbs: [list]
- apiGroups: [controlplane.cluster.x-k8s.io]
  resources: [kubeadmcontrolplanes]
  verbs: [list]
- apiGroups: [bootstrap.cluster.x-k8s.io]
  resources: [kubeadmconfigs, kubeadmconfigtemplates]
  verbs: [list]
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources: [vsphereclusters, vspheremachines, vspheremachinetemplates, vspherevms]
  verbs: [list]
- apiGroups: [vmware.infrastructure.cluster.x-k8s.io]
  resources: [vsphereclusters, vspheremachines, vspheremachinetemplates]
  verbs: [list]
- apiGroups: [vmoperator.vmware.com]
  resources:
  - clustervirtualmachineimages
  - contentlibraryproviders
  - contentsourcebindings
  - contentsources
  - virtualmachineimages
  - virtualmachines
  verbs: [list]
- apiGroups: [run.tanzu.vmware.com]
  resources: [tanzukubernetesclusters]
  verbs: [list]
---
# This is apart, so that it need not cover the logs of applications.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: vrepro-log-reader
rules:
# kubectl, and so the collection script, gets a pod before its log.
- apiGroups: [""]
  resources: [pods, pods/log]
  verbs: [get]
