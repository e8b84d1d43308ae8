formatVersion: 1
name: vcenter-ca-untrusted
cause: >-
  The CSI driver or the cloud provider has no grounds to trust vCenter's certificate. Each has a configuration of its own, so CAPV's
  thumbprint does not help them.
workaround: >-
  Check vCenter's certificate. Give the client's configuration its thumbprint, or a ca-file that is mounted in the pod, and restart the client.
  The CSI driver ignores a thumbprint before v2.2.0. The node's own authorities do not count, and insecure-flag trusts anybody.
source: https://github.com/kubernetes-sigs/cluster-api-provider-vsphere/issues/1162
versions: {affected: Every version, fixed: Not a defect, of: [csi, cpi]}
needs: ["workload.log('csi')", "workload.log('cpi')"]
clear: Neither the CSI driver nor the cloud provider has lately refused vCenter's certificate as untrusted.
let:
  # Go's words for an unknown authority and for a wrong name, which a thumbprint also cures. Only vCenter has the path /sdk.
  untrusted: >-
    '/sdk.{0,60}x509: (certificate signed by unknown authority|cannot validate certificate for|certificate is (valid for|not valid for any names))'
  # A crash loop restarts at least every five minutes. After a cure, the previous container's log still has the error.
  driver: workload.log('csi', 'x509:').matching(untrusted).after(workload.log('csi', 'New session ID for')).within(duration('20m'))
  cloudProvider: workload.log('cpi', 'x509:').matching(untrusted).within(duration('20m'))
  inTree: known(workload.log('kcm', 'x509:')).matching(untrusted).within(duration('20m'))
  crashing: >-
    known(workload.pods).filter(p, p.name().contains('vsphere-csi') && p.name().contains('controller') &&
      p.?status.containerStatuses.orValue([]).exists(c, c.?state.waiting.reason.orValue('') == 'CrashLoopBackOff'))
  unserved: >-
    known(workload.persistentvolumeclaims).filter(c, c.?status.phase.orValue('') == 'Pending' &&
      c.annotation('volume.kubernetes.io/storage-provisioner') == 'csi.vsphere.vmware.com')
rules:
  - each: cluster
    when: driver.size() > 0
    summary: The CSI driver does not trust vCenter's certificate. It exits as it starts, so no volume is created, attached or detached.
    objects: [crashing]
    explains: [unserved]
    evidence: [of: driver.last(), {of: crashing, text: is in CrashLoopBackOff}]
    continue: true
  - each: cluster
    when: cloudProvider.size() > 0 || inTree.size() > 0
    summary: The cloud provider does not trust vCenter's certificate, so it cannot look up a node's VM.
    evidence: [of: cloudProvider, of: inTree]
pasted:
  - anyOf:
      - "/sdk: x509: certificate signed by unknown authority"
      - "/sdk: tls: failed to verify certificate: x509: certificate signed by unknown authority"
      - "/sdk: x509: cannot validate certificate for"
      - "/sdk: tls: failed to verify certificate: x509: cannot validate certificate for"
    until: [New session ID for, Successfully initialized node]
    summary: The text shows a client that does not trust vCenter's certificate.
