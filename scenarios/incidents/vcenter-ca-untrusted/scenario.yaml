# yaml-language-server: $schema=../../scenario.schema.json
formatVersion: 1
name: vcenter-ca-untrusted
title: CAPV works, and the CSI driver crash-loops on vCenter's certificate
source: https://github.com/kubernetes-sigs/cluster-api-provider-vsphere/issues/1162
detector: vcenter-ca-untrusted
story:
  trigger: The CSI driver is given a configuration with no thumbprint, no CA file and no insecure-flag. CAPV has its thumbprint.
  symptoms: The driver's pod is in CrashLoopBackOff, and claims stay Pending. The management cluster shows nothing.
  repair: Give the driver the thumbprint, or vCenter's authority. Its next restart succeeds.
  try:
  - kubectl --context workload get pods,pvc -A
  - kubectl --context workload logs -n vmware-system-csi deploy/vsphere-csi-controller -c vsphere-csi-controller --previous

params:
  namespace: prod
  cluster: shop
  pool: md-0
  workers: 1
  stuckFor: 30m
  untrusted: "x509: certificate signed by unknown authority"
  driver: workload.pods.filter(p, p.name().startsWith('vsphere-csi-controller'))[0].status.containerStatuses[0]

world:
  flavour: tkg
  clusters:
  - {name: $(cluster), namespace: $(namespace), version: v1.33.1, controlPlane: {replicas: 1}, pools: [{name: $(pool), replicas: $(workers)}]}

sequences:
  drop-the-thumbprint: [patch: {in: workload, resource: secrets, name: vsphere-config-secret, merge: {data: {thumbprint: null}}}]
  claim:
  - create:
      in: workload
      object:
        apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: reports, namespace: default}
        spec: {storageClassName: vsphere, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  symptoms:
  - expect:
      within: 5m
      holdsFor: $(stuckFor)
      that:
        the driver crash-loops: $(driver).state.waiting.reason == 'CrashLoopBackOff' && $(driver).restartCount >= 3
        the claim waits: workload.persistentvolumeclaims.exists(c, c.name() == 'reports' && !has(c.spec.volumeName))
        CAPV is content: &content vsphereclusters.all(c, c.condition('VCenterAvailable').status == 'True')
      logs: [{from: csi@v2.7.0, text: failed to init controller, times: 5}, {from: csi@v2.7.0, text: $(untrusted), times: 5}]
  bound:
  - expect:
      within: 10m
      that:
        the claim is bound: healthy && workload.persistentvolumeclaims.exists(c, c.name() == 'reports' && c.status.phase == 'Bound')

arms:
- kind: control
  name: the-authority-in-place-of-the-thumbprint
  steps:
  - drop-the-thumbprint
  - patch: {in: workload, resource: secrets, name: vsphere-config-secret, merge: {stringData: {ca-file: /etc/ssl/certs/vcenter.pem}}}
  - restart: csi
  - claim
  - bound
- kind: reproduce
  steps: [drop-the-thumbprint, restart: csi, claim, symptoms]
- kind: reproduce
  name: cloud-provider
  also: [node-never-initialised]
  steps:
  - patch: {in: workload, resource: secrets, name: cloud-provider-vsphere-credentials, merge: {data: {thumbprint: null}}}
  - restart: cloud-provider
  - scale: {pool: $(pool), by: 1}
  - expect:
      within: 5m
      holdsFor: $(stuckFor)
      that:
        the new Node gets no provider ID: workload.nodes.exists(n, !has(n.spec.providerID))
        it does not crash: >-
          workload.pods.exists(p, p.name().startsWith('vsphere-cloud-controller-manager') && p.status.containerStatuses[0].restartCount == 0)
        CAPV is content: *content
      logs: [{from: cloud-provider@v1.34.0, text: $(untrusted), times: 5}]
- kind: repair
  params: {stuckFor: 5m}
  steps:
  - drop-the-thumbprint
  - restart: csi
  - claim
  - symptoms
  - remember: {thumbprint: vcenter.thumbprint}
  - patch: {in: workload, resource: secrets, name: vsphere-config-secret, merge: {stringData: {thumbprint: $(thumbprint)}}}
  - bound

scaffold:
  needs: {addsWorker: true}
