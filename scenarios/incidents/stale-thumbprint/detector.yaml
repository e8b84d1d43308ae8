formatVersion: 1
name: stale-thumbprint
cause: vCenter's certificate is not the one whose thumbprint is pinned, so the client ends every connection. A restart cannot help.
workaround: >-
  Check vCenter's new certificate. Put its thumbprint in the VSphereCluster and in the cloud provider's and CSI's configuration, and restart those two.
  If a VSphereMachineTemplate has the old one, roll out a copy with the new one.
source: https://github.com/kubernetes-sigs/cluster-api-provider-vsphere/issues/3372
versions: {affected: Every version, fixed: Not a defect. A VSphereVM's thumbprint can be changed from CAPV v1.7.0, of: [capv]}
needs: [vsphereclusters, vspherevms, "log('capv')"]
clear: No condition and no recent log line reports a thumbprint that does not match.
let:
  mismatch: "'thumbprint does not match'"
  pinned: self.?spec.thumbprint.orValue('')
  # A reconcile that keeps failing logs at least every 1000 seconds.
  refusals: log('capv', mismatch).filter(l, since(l.at) < duration('20m') && l.text.contains(pinned) && l.text.contains(self.name()))
  sameVCenter: >-
    vcenter.host.split(':')[0] == self.?spec.server.orValue('').split(':')[0] ||
    objects('management', 'vsphereclusters').all(c, c.?spec.server.orValue('') == self.?spec.server.orValue(''))
  outdated: pinned != '' && collected(vcenter.thumbprint) && !(pinned in [vcenter.thumbprint, vcenter.thumbprintSHA256]) && sameVCenter
  cloudProvider: workload.log('cpi', mismatch).filter(l, since(l.at) < duration('20m'))
  driver: workload.log('csi', mismatch).after(workload.log('csi', 'New session ID for')).filter(l, since(l.at) < duration('20m'))
  inTree: known(workload.log('kcm', mismatch)).filter(l, since(l.at) < duration('20m'))
rules:
  - each: clusters
    when: self.says(mismatch)
    summary: &cluster The cluster pins a thumbprint that vCenter's certificate does not have, so CAPV cannot connect.
    evidence: [of: self.saying(mismatch)]
  - each: vsphereclusters
    when: self.says(mismatch)
    summary: *cluster
    evidence: [of: self.saying(mismatch)]
  - each: vsphereclusters
    when: outdated
    verdict: risk
    summary: &risk The pinned thumbprint is not that of vCenter's certificate. Unless CAPV trusts the issuer, its next connection fails.
  # A VSphereVM that gets no session has no condition to say so.
  - each: vspherevms
    when: pinned != '' && (self.says(mismatch) || refusals.size() > 0)
    summary: &vms VSphereVMs pin a thumbprint that vCenter's certificate does not have. They take it from their machine template, if that has one.
    evidence:
      - text: pins $(pinned)
      - of: refusals
  - each: vspherevms
    when: outdated && !self.paused() && self.conditions().size() == 0 && self.age() > duration('10m')
    confirm: refusals.size() > 0
    summary: *vms
    evidence: [text: "pins $(pinned), and vCenter has $(vcenter.thumbprint)"]
  - each: vspherevms
    when: outdated
    verdict: risk
    summary: *risk
  - each: cluster
    when: cloudProvider.size() > 0 || driver.size() > 0 || inTree.size() > 0
    summary: The cloud provider or the CSI driver pins a thumbprint that vCenter's certificate does not have.
    evidence: [of: cloudProvider, of: driver, of: inTree]
pasted:
  # The second is EKS Anywhere's check.
  - anyOf: [thumbprint does not match, "thumbprint mismatch detected, expected"]
    until: [New session ID for, '(?:Created and |"|: )cached vSphere client session']
    summary: The text shows a client that refuses vCenter's certificate for its thumbprint.
