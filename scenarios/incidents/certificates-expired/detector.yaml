formatVersion: 1
name: certificates-expired
cause: >-
  kubeadm gives a control plane node certificates for a year, and Cluster API renews them only by replacing the Machine. Once they
  have expired it cannot reach the cluster, and so cannot replace anything.
workaround: >-
  On each control plane node, run `kubeadm certs renew all` and restart the static pods. Remove the annotation
  machine.cluster.x-k8s.io/certificates-expiry from each one's KubeadmConfig. Then set the KubeadmControlPlane's
  spec.rollout.before.certificatesExpiryDays (rolloutBefore in v1beta1).
source: https://github.com/kubernetes-sigs/cluster-api/issues/6529
versions: {affected: Every version, fixed: 'From Cluster API v1.3, rolloutBefore prevents it if it is set', of: [kcp]}
needs: [machines]
clear: No control plane is cut off by expired certificates.
let:
  members: >-
    machines.filter(m, 'cluster.x-k8s.io/control-plane' in m.?metadata.labels.orValue({}) && !m.deleting() && m.?status.nodeRef.name.hasValue())
  expired: members.filter(m, since(m.?status.certificatesExpiryDate.orValue('')) > duration('0s'))
  expiring: members.filter(m, m.?status.certificatesExpiryDate.hasValue() && timestamp(m.status.certificatesExpiryDate) - now < duration('720h'))
  # Before v1.3 a Machine has no date.
  aged: members.filter(m, !m.?status.certificatesExpiryDate.hasValue() && m.age() > duration('8760h'))
  probes: known(clusters).map(c, c.condition('RemoteConnectionProbe'))
  connected: probes.exists(c, c.status == 'True')
  answers: connected || collected(workload.nodes) && workload.nodes.size() > 0
  lost: >-
    probes.filter(c, c.status == 'False') + known(machines).map(m, m.because('ConnectionDown')).filter(c, c.type != '')
  # Go words a certificate that is not yet valid in the same way, up to "is before".
  refusals: >-
    (known(log('kcp', 'x509: certificate has expired')) + known(log('capi', 'x509: certificate has expired'))).within(duration('20m'))
      .matching('cluster is not reachable|remote cluster').filter(l, !l.text.contains(' is before ') && !l.text.contains('webhook') &&
        l.text.matches('[^a-z0-9.-]' + cluster + '[^a-z0-9.-]'))
  rolls: >-
    known(kubeadmcontrolplanes).exists(k, k.?spec.rollout.before.certificatesExpiryDays.hasValue() || k.?spec.rolloutBefore.certificatesExpiryDays.hasValue())
rules:
  - each: cluster
    when: refusals.size() > 0 && !connected
    summary: The API server of $(cluster) presents a certificate that has expired.
    objects: [known(members)]
    explains: &cutOff [known(machines), known(kubeadmcontrolplanes), known(machinedeployments), known(machinesets), known(clusters)]
    evidence:
      - of: refusals
      - &dates
        of: known(expired)
        text: has certificates that expired $(since(it.status.certificatesExpiryDate)) ago
  - each: cluster
    when: expired.size() > 0 && expired.size() == members.size() && lost.size() > 0 && !answers
    summary: The certificates of every control plane Machine of $(cluster) have expired, and Cluster API cannot reach it.
    objects: [expired]
    explains: *cutOff
    evidence: [*dates, of: lost]
  - each: cluster
    when: expired.size() > 0 && !answers
    verdict: suspected
    summary: Control plane Machines of $(cluster) are past the expiry of their certificates, unless those were renewed by hand.
    objects: [expired]
    evidence: [*dates]
  - each: cluster
    when: aged.size() > 0 && !answers
    verdict: unknown
    summary: Control plane Machines of $(cluster) are over a year old. `kubeadm certs check-expiration` shows whether their certificates were renewed.
    objects: [aged]
  - each: cluster
    when: expired.size() > 0
    verdict: risk
    summary: >-
      $(cluster) answers, although Machines are past the expiry of their certificates. Check them with `kubeadm certs check-expiration`:
      an open connection outlasts an expiry, and Cluster API does not notice a renewal by hand.
    objects: [expired]
  - each: cluster
    when: expiring.size() > 0 && collected(kubeadmcontrolplanes) && !rolls
    verdict: risk
    summary: Control plane certificates of $(cluster) expire within 30 days, and nothing is set to replace their Machines.
    objects: [expiring]
pasted:
  - anyOf:
      - [cluster is not reachable, "x509: certificate has expired"]
      - [failed to create remote cluster client, "x509: certificate has expired"]
      - "Unable to connect to the server: x509: certificate has expired"
      - "Unable to connect to the server: tls: failed to verify certificate: x509: certificate has expired"
    except: [["not yet valid: current time", is before]]
    until: &renewed Done renewing certificates
    summary: The text shows an API server whose certificate has expired.
  - phrases: [RESIDUAL TIME, apiserver, <invalid>]
    until: *renewed
    summary: The text shows kubeadm's list of expired certificates.
