formatVersion: 1
name: webhook-certificate-expired
cause: >-
  The API server does not accept the certificate of a webhook that fails closed, because it has expired or the CA bundle is
  stale. Every write that the webhook covers is refused.
workaround: >-
  Have the certificate issued again (with cert-manager, check that its Certificate still exists), and see that the webhook
  configurations get its CA as their caBundle. A restart alone serves the same certificate.
source: https://github.com/kubernetes-sigs/cluster-api-provider-vsphere/issues/1333
versions: {affected: Every version, fixed: Not a defect, of: [capi, capv]}
needs: ["log('capi')", "log('capv')"]
clear: No controller's writes keep failing on a webhook's certificate.
let:
  # A reconcile that goes on failing logs within the longest back-off, 1000 s.
  window: duration('20m')
  # A rotation leaves a gap of up to 90 s.
  gap: duration('5m')
  refusal: "'(?s)(failed calling (admission )?webhook|conversion webhook).*x509:'"
  # Go words a certificate that is not yet valid as it does an expired one, up to this. That is a fault of a clock.
  premature: "' is before '"
  refusals: logs.matching(refusal)
  failures: refusals.filter(l, !l.text.contains(premature))
  early: known(refusals).filter(l, l.text.contains(premature) && since(l.at) < gap)
  recent: failures.filter(l, since(l.at) < window)
  spell: failures.filter(l, since(l.at) < window + window)
  expired: recent.filter(l, l.text.contains('certificate has expired'))
  told: >-
    (collected(events) ? events : []).filter(e, e.?message.orValue('').contains('x509:') && e.message.matches(refusal) && !e.message.contains(premature) &&
      type(e.?lastTimestamp.orValue(null)) == string && since(e.lastTimestamp) < window)
  complaints: >-
    self.conditions().filter(c, c.message.contains('x509:') && c.message.matches(refusal) && !c.message.contains(premature) &&
      since(c.lastTransitionTime) > gap)
  writers: known(clusters) + known(kubeadmcontrolplanes) + known(machinedeployments) + known(machinesets)
  logged: collected(log('capi')) && collected(log('capv'))
rules:
  - each: site
    when: expired.exists(l, true)
    summary: A webhook's certificate has expired, so the API server refuses the controllers' writes.
    objects: []
    evidence: [of: expired]
  - each: site
    when: recent.exists(last, spell.exists(l, since(l.at) - since(last.at) > gap))
    summary: The API server does not trust a webhook's certificate, and has refused the controllers' writes for longer than a rotation takes.
    objects: []
    evidence: [of: recent]
  - each: site
    when: told.exists(e, e.message.contains('certificate has expired'))
    summary: A webhook's certificate has expired, so the API server refuses writes.
    objects: []
    evidence: [of: told]
  - each: writers
    when: "!logged && complaints.size() > 0"
    confirm: log('capi', 'x509:').exists(l, l.text.matches(refusal) && since(l.at) < window)
    summary: $(self.name()) has long been reporting that the API server does not accept a webhook's certificate.
    evidence: [of: complaints]
  - each: site
    when: recent.exists(l, since(l.at) < gap) || told.exists(e, true)
    verdict: unknown
    summary: The API server has just begun to distrust a webhook's certificate. A rotation does that for up to 90 seconds.
    objects: []
    evidence: [of: recent, of: told]
  - each: site
    when: early.exists(l, true)
    verdict: unknown
    summary: A webhook's certificate is not yet valid. It has not expired, so compare the clocks of its issuer and the API server.
    objects: []
    evidence: [of: early]
pasted:
  - phrases: [&called [failed calling webhook, failed calling admission webhook, conversion webhook for], "x509: certificate has expired"]
    except: [["not yet valid: current time", is before]]
    summary: The text shows a webhook whose certificate has expired.
  - phrases: [*called, "x509: certificate signed by unknown authority"]
    # kubectl's answer to a later try.
    until: ^\S+/\S+ (?:created|configured|patched)$
    summary: The text shows a webhook whose certificate is not in its CA bundle. During a rotation that is harmless for up to 90 seconds.
