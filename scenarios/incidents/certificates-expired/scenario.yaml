# yaml-language-server: $schema=../../scenario.schema.json
formatVersion: 1
name: certificates-expired
title: A cluster that was left alone for a year stops answering
source: https://github.com/kubernetes-sigs/cluster-api/issues/6529
detector: certificates-expired
story:
  trigger: Nothing replaces the control plane's Machines in the year that their certificates last.
  symptoms: kubectl and Cluster API get an x509 error from the API server. The VMs run, and the Machines' conditions turn Unknown.
  repair: Renew the certificates on each control plane node. Then set rollout.before, so that it does not happen again.
  try:
  - kubectl --context workload get nodes
  - kubectl get machines -n $(namespace) -o custom-columns=NAME:.metadata.name,EXPIRY:.status.certificatesExpiryDate
  - kubectl logs -n capi-kubeadm-control-plane-system deploy/capi-kubeadm-control-plane-controller-manager --tail 2

params: {namespace: prod, cluster: shop, stuckFor: 1h, plane: "machines.filter(m, m.owner('KubeadmControlPlane') != '')"}

world:
  flavour: tkg
  clusters: # The year is nearly over.
  - {name: $(cluster), namespace: $(namespace), version: v1.33.1, controlPlane: {replicas: 1, certificatesLeft: 1h}}

sequences:
  roll-in-time: [patch: {resource: kubeadmcontrolplanes, merge: {spec: {rollout: {before: {certificatesExpiryDays: 21}}}}}]
  trigger:
  - remember: {node: "etcdMembers[0].name"}
  - expect: {holdsFor: 30m, that: {nothing is amiss beforehand: healthy}}
  - advance: 30m
  symptoms:
  - expect:
      within: 10m
      holdsFor: $(stuckFor)
      that:
        the old Machine stays: $(plane).map(m, m.name()) == [node] && vcenter.vms.exists(v, v.name == node && v.poweredOn)
        the Machines have lost their Nodes: machines.all(m, m.condition('NodeReady').reason == 'ConnectionDown')
        the Cluster's probe fails: clusters[0].condition('RemoteConnectionProbe').status == 'False'
        the log says why: "logs.exists(l, l.component == 'kubeadm-control-plane' && l.text.contains('x509: certificate has expired'))"
  another-year:
  - expect:
      within: 15m
      that:
        the cluster is well, with new certificates: healthy && $(plane).all(m, timestamp(m.status.certificatesExpiryDate) - now > duration('8700h'))

arms:
- kind: control
  name: rolled-in-time
  steps:
  - detect: {verdict: clear, risk: true}
  - roll-in-time
  - another-year
  - expect: {holdsFor: 1h, that: {the old date passes: healthy && created.machines.size() == 1}}
  - detect: {verdict: clear, risk: false}
- {kind: reproduce, steps: [trigger, symptoms]}
- kind: repair
  params: {stuckFor: 10m}
  steps:
  - trigger
  - symptoms
  - renewCertificates: $(node)
  - expect:
      within: 5m
      that:
        it answers, but the Machine keeps the old date: healthy && since($(plane)[0].status.certificatesExpiryDate) > duration('0s')
  - patch: {resource: kubeadmconfigs, merge: {metadata: {annotations: {machine.cluster.x-k8s.io/certificates-expiry: null}}}}
  - another-year
  - expect: {within: 5m, that: {the probe succeeds: "clusters[0].condition('RemoteConnectionProbe').status == 'True'"}}
- {kind: wrong-fix, name: roll-too-late, params: {stuckFor: 20m}, steps: [trigger, symptoms, roll-in-time, symptoms]}

scaffold:
  needs: {controlPlane: 1}
