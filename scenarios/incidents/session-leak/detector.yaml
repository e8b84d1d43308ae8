formatVersion: 1
name: session-leak
cause: CAPV logs in again without ending its earlier sessions, and keeps those alive. Once vCenter's limit is reached, every login gets 503.
workaround: >-
  Grant CAPV's account Sessions.ValidateSession at vCenter's root, end its idle sessions, and restart CAPV.
  Upgrade CAPV, so that it logs out of both APIs.
source: https://github.com/kubernetes-sigs/cluster-api-provider-vsphere/issues/1552
versions: {affected: CAPV before pull request 2530, fixed: "CAPV v1.7.7, v1.8.10, v1.9.4 and v1.10.1; the releases just before those can deadlock", of: [capv]}
needs: [vsphereclusters, "log('capv')"]
clear: CAPV's logins are not being turned away for too many sessions.
let:
  access: "self.condition(self.kind == 'Cluster' ? 'InfrastructureReady' : 'VCenterAvailable')"
  unavailable: access.message.contains('503 Service Unavailable')
  lasting: unavailable && since(access.lastTransitionTime) > duration('10m')
  # vCenter answers, and takes the SOAP login. So it is not down.
  onlyREST: unavailable && access.message.contains('tags manager')
  deniedChecks: log('capv', 'session is active').filter(l, l.text.contains('Permission to perform this operation was denied'))
  # vCenter allows each user 550 REST sessions, and CAPV opens a SOAP session with each.
  leaking: self.says('session count is limited') || deniedChecks.size() >= 3 || collected(vcenter.sessions) && vcenter.sessions >= 500
  turnedAway: >-
    log('capv', '503 Service Unavailable').filter(l, l.text.contains('tags manager') && l.text.contains(self.name()) && since(l.at) < duration('1h'))
rules:
  - each: vsphereclusters
    when: lasting
    confirm: leaking
    summary: &found CAPV has used up its vCenter sessions, and its logins get 503.
    evidence: [of: access, of: deniedChecks]
  - each: vsphereclusters
    when: lasting && onlyREST
    verdict: suspected
    summary: vCenter takes CAPV's SOAP logins and answers its REST logins with 503. Its sessions may be used up, or its REST service down.
    evidence: [of: access]
  - each: vsphereclusters
    when: onlyREST
    verdict: unknown
    summary: vCenter has answered CAPV's REST login with 503, but too recently to tell whether that lasts.
    evidence: [of: access]
  - each: vsphereclusters
    when: unavailable && !collected(vcenter.sessions)
    verdict: unknown
    summary: vCenter answers CAPV with 503, as it does both when it is down and when it has no session left. Its vpxd.log tells which.
    evidence: [of: access]
  - each: clusters
    when: lasting && onlyREST
    confirm: leaking
    summary: *found
    evidence: [of: access, of: deniedChecks]
  - each: vspherevms
    when: turnedAway.exists(l, since(l.at) < duration('20m')) && turnedAway.exists(l, since(l.at) > duration('20m'))
    confirm: leaking
    summary: *found
    evidence: [of: turnedAway, of: deniedChecks]
  - each: site
    when: deniedChecks.filter(l, since(l.at) < duration('30m')).size() >= 3
    verdict: risk
    summary: CAPV may not check its vCenter session, so each reconcile logs in again. Grant it Sessions.ValidateSession before the sessions run out.
    evidence: [of: deniedChecks]
pasted:
  - anyOf: [session count is limited to, SessionCountReached, Out of HTTP sessions, SOAP session count limit reached]
    until: &accepted [New session ID for, '(?:Created and |"|: )cached vSphere client session']
    summary: The text shows that vCenter has run out of sessions. Its list of sessions shows which client holds them.
  - anyOf: [[create tags manager, 503 Service Unavailable], "/rest/com/vmware/cis/session: 503"]
    # Then all of vCenter is down.
    unless: "/sdk: 503 Service Unavailable"
    until: *accepted
    summary: The text shows a REST login that gets 503, as it does once the account's sessions are used up.
