formatVersion: 1
name: password-rotated
cause: vCenter refuses a client's logins again and again. The client has an old password, or another client that has one keeps the account locked.
workaround: >-
  Put the present password in every copy: each VSphereCluster's identity Secret, CAPV's bootstrap credentials, and the cloud provider's and CSI's Secrets.
  Then unlock the account, and restart the clients.
source: https://github.com/rancher/rancher/issues/40812
versions: {affected: Every version, fixed: Not a defect, of: [capv]}
needs: [vsphereclusters, vspherevms, "log('capv')"]
clear: No condition and no log shows logins that keep failing.
let:
  refused: "'incorrect user name or password'"
  # A Cluster's other conditions may have been false for longer, and for another reason.
  access: "self.condition(self.kind == 'Cluster' ? 'InfrastructureReady' : 'VCenterAvailable')"
  lasting: access.message.contains(refused) && since(access.lastTransitionTime) > duration('5m')
  # A healthy cluster can log one refusal. A client that keeps failing logs at least every 1000 seconds.
  ofTheVM: >-
    log('capv', refused).filter(l, since(l.at) < duration('1h') && l.text.contains(self.name()) &&
      self.conditions().all(c, since(c.lastTransitionTime) > since(l.at)))
  # At each start it is refused once, before it reads its Secret. To find a VM, it must have logged in.
  ofTheCloudProvider: workload.log('cpi', refused).after(known(workload.log('cpi', 'Discovered VM using'))).filter(l, since(l.at) < duration('1h'))
  ofTheDriver: workload.log('csi', refused).after(known(workload.log('csi', 'New session ID for'))).filter(l, since(l.at) < duration('1h'))
  inTree: workload.log('kcm', refused).filter(l, since(l.at) < duration('1h'))
  recent: (known(ofTheDriver) + known(ofTheCloudProvider) + known(inTree)).filter(l, since(l.at) < duration('10m'))
  # The attacher clears these once a call succeeds.
  volumeErrors: >-
    known(workload.volumeattachments).filter(a, a.?status.attachError.message.orValue('').contains(refused) ||
      a.?status.detachError.message.orValue('').contains(refused))
  ofVMOperator: log('vmop', refused).filter(l, since(l.at) < duration('1h'))
rules:
  - each: clusters
    when: lasting
    summary: &capv vCenter keeps refusing the user name and password that CAPV has for this cluster.
    evidence: [of: access]
  - each: vsphereclusters
    when: lasting
    summary: *capv
    evidence: [of: access]
  - each: vsphereclusters
    when: access.message.contains(refused)
    verdict: unknown
    summary: vCenter has refused CAPV's login, but too recently to tell whether that lasts.
    evidence: [of: access]
  - each: vspherevms
    when: ofTheVM.size() >= 3 && ofTheVM.exists(l, since(l.at) < duration('20m')) && ofTheVM.exists(l, since(l.at) > duration('5m'))
    summary: *capv
    evidence: [of: ofTheVM]
  - each: cluster
    when: ofTheCloudProvider.size() >= 3 && ofTheCloudProvider.exists(l, since(l.at) < duration('10m')) && ofTheCloudProvider.exists(l, since(l.at) > duration('10m'))
    summary: vCenter keeps refusing the user name and password of the cloud provider.
    evidence: [of: ofTheCloudProvider]
  - each: cluster
    when: ofTheDriver.size() >= 3 && ofTheDriver.exists(l, since(l.at) < duration('10m')) && ofTheDriver.exists(l, since(l.at) > duration('10m'))
    summary: vCenter keeps refusing the user name and password of the CSI driver.
    evidence: [of: ofTheDriver]
  - each: cluster
    when: inTree.size() >= 3 && inTree.exists(l, since(l.at) < duration('10m')) && inTree.exists(l, since(l.at) > duration('10m'))
    summary: vCenter keeps refusing the user name and password of the in-tree provider.
    evidence: [of: inTree]
  - each: site
    when: ofVMOperator.size() >= 3 && ofVMOperator.exists(l, since(l.at) < duration('20m')) && ofVMOperator.exists(l, since(l.at) > duration('20m'))
    summary: vCenter keeps refusing the user name and password of vm-operator.
    evidence: [of: ofVMOperator]
  # A driver that cannot log in exits, so its log spans only seconds.
  - each: cluster
    when: recent.size() >= 3 || recent.exists(l, l.text.matches('(?i)failed to (init controller|run the driver)')) || volumeErrors.size() > 0
    verdict: suspected
    summary: vCenter has refused the user name and password of the CSI driver or the cloud provider, and no later login shows.
    evidence:
      - of: recent
      - of: volumeErrors
        text: fails on vCenter's refusal of the login
  - each: cluster
    when: collected(vsphereclusters) && recent.size() > 0
    verdict: unknown
    summary: vCenter has just refused a login. A healthy cloud provider can log that once, before it reads its Secret.
    evidence: [of: recent]
pasted:
  - anyOf: [Cannot complete login due to an incorrect user name or password, vim.fault.InvalidLogin, with InvalidLogin error]
    # The cloud provider reads its Secret after a refusal, and logs another if that is wrong too.
    until: [New session ID for, '(?:Created and |"|: )cached vSphere client session', Fetching credentials from secrets, Discovered VM using]
    repeats: 3
    summary: The text shows a login that vCenter refuses, and no later one that it accepts.
