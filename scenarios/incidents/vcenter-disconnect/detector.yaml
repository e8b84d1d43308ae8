formatVersion: 1
name: vcenter-disconnect
order: 1
cause: After a failed keep-alive CAPV logs out from inside the keep-alive handler. That never returns, and every reconcile then waits on the session lock.
workaround: Restart CAPV's Deployment. It then carries out every creation and deletion that has been waiting.
source: Broadcom knowledge base, "TKG VMs Not Provisioned in vSphere - status.ready not found vSphereVM"
fix: {related: deploymentsOf('capv')}
versions:
  affected: >-
    CAPV v1.5.2 to v1.5.5, v1.6.0, v1.6.1 and v1.7.0 (TKG 1.x, 2.1.0 and 2.2.0);
    again in v1.7.5, v1.7.6, v1.8.5 to v1.8.9, v1.9.0 to v1.9.3, and v1.10.0 with keep-alive on
  fixed: CAPV v1.5.6, v1.6.2, v1.7.1 and v1.8.0; the regression in v1.7.7, v1.8.10, v1.9.4 and v1.10.1; v1.11 has no keep-alive
  seen: imageTags('capv').map(tag, 'CAPV ' + tag)
needs: [vspherevms, vsphereclusters]
clear: No VSphereVM or VSphereCluster has been left waiting for CAPV, unless it is paused or CAPV is at work on it.
let:
  # A working CAPV answers a change in seconds.
  limit: duration('10m')
  # A reconcile that keeps failing logs within the longest back-off, 1000 s.
  window: duration('20m')

  capv: podsOf('capv')
  readyPods: known(capv).filter(p, p.condition('Ready').status == 'True')
  stopped: >-
    collected(capv) ? readyPods.size() == 0 :
    collected(deploymentsOf('capv')) && deploymentsOf('capv').all(d, d.?status.readyReplicas.orValue(0) == 0)

  # CAPV ignores a VSphereCluster that no Cluster owns, and deletes one only after its VMs.
  ownedClusters: known(vsphereclusters).filter(c, c.owner('Cluster') != '' && c.apiVersion.startsWith('infrastructure.'))
  # From v1.13 it writes Paused before it takes a session.
  withoutStatus: >-
    (known(vspherevms) + ownedClusters).filter(o, !o.deleting() && o.conditions().all(c, c.type == 'Paused') &&
      !o.?status.ready.orValue(false) && !o.?status.initialization.provisioned.orValue(false) && o.?metadata.creationTimestamp.orValue(null) != null)
  notDeleted: known(vspherevms).filter(vm, vm.deleting() && !vm.conditions().exists(c, c.reason in ['Deleting', 'DeletionFailed']))
  # It also leaves alone a VSphereVM whose VSphereMachine is gone.
  waiting: >-
    (withoutStatus + notDeleted).filter(o, !o.paused() && (o.owner('VSphereMachine') == '' || !collected(vspheremachines) ||
      vspheremachines.named(o.namespace(), o.owner('VSphereMachine')).size() > 0))
  progress: >-
    known(objects('management', 'vspherevms')).exists(vm, vm.conditions().exists(c,
      c.type != 'Paused' && c.lastTransitionTime != '' && since(c.lastTransitionTime) < limit))
  # A standby replica's restart changes nothing, so the oldest pod counts.
  justStarted: known(capv).size() > 0 && known(capv).all(p, p.uptime() < limit)
  # A hang leaves work that was under way as it stood, which may be just after the first reconcile.
  underWay: >-
    known(vspherevms).filter(vm, !vm.paused() && vm.failure() == '' && (vm.deleting() ? vm.because('Deleting').reason != '' :
      !vm.?status.ready.orValue(false) && !vm.?status.initialization.provisioned.orValue(false) && vm.conditions().exists(c, c.type != 'Paused') &&
      vm.conditions().all(c, c.type == 'Paused' || c.status == 'True' || c.reason.matches('^(Cloning|PoweringOn|WaitingForIP.*)$'))))
  halted: "underWay.filter(vm, (vm.deleting() ? vm.deletingFor() : vm.age()) >= limit && !justStarted && !progress)"
  releases: known(imageTags('capv'))
  withoutKeepAlive: releases.size() > 0 && releases.all(tag, tag.matches(r'^v1\.(1[1-9]|[2-9]\d)\.'))
  regressed: releases.exists(tag, tag.matches(r'^v1\.(7\.[56]|8\.[5-9]|9\.[0-3]|10\.0)(\D|$)'))

  lines: known(log('capv'))
  # From v1.7.5 the REST session's keep-alive can hang in the same way.
  keepAlives: lines.matching('(?i)failed to keep alive|rest client session expired, clearing session')
  # Up to v1.7.0 every logout is announced, the keep-alive's too. From v1.7.5 only a reconcile's is: REST first, and then SOAP.
  allLogouts: >-
    lines.matching('(?i)performing session log ?out|logout the (rest )?session because|logout rest session succeed|(unable|failed) to logout rest session')
  logouts: allLogouts.after(keepAlives)
  announced: logouts.matching('(?i)performing session log ?out')
  # Each of these needs the session lock, or comes after a reconcile has had it.
  work: >-
    lines.after(allLogouts).matching('(?i)cached vSphere client session|logout session succeed|task is still|VM state is|VSphereVM is ready|' +
      'task failed|powering on|VM found by|wait for VM|starting clone process|Handling deleted VSphereVM')
  # These reconciles returned, so they do not hold the session lock. A VSphereVM's takes it first, so any error of one counts.
  failures: >-
    lines.within(window).after(allLogouts).matching('(?i)error|failed|unable|cannot').filter(l, !l.text.matches('(?i)failed to keep alive') && (
      l.text.matches(r'Reconciler error.*controller\W{1,3}vspherevm\b|controller/vspherevm\b.*Reconciler error') ||
      l.text.matches('(?i)session|/sdk|thumbprint|password|login|(connect|connectivity) to vcenter|find datacenter') &&
      !l.text.matches('(?i)keep alive|(unable|failed) to check if')))
  cutOff: lines.within(window).matching('(?i)failed calling webhook|failed to watch')
  # The deadlock has two stages: the keep-alive's logout, and then a reconcile's.
  firstStage: keepAlives.size() > 0 && (announced.size() > 0 || regressed)
  secondStage: keepAlives.size() > 0 && (announced.size() >= 2 || logouts.size() > announced.size())
  # A saved log can span a restart, which has ended the hang.
  sameProcess: known(capv).size() == 0 || known(capv).exists(p, !collected(p.uptime()) || p.uptime() >= since(keepAlives.last().value().at))
  hung: secondStage && failures.size() == 0 && work.size() == 0 && sameProcess
  alive: failures.size() + work.within(window).size() > 0
  awaited: lines.within(window).matching('(?i)waiting for (ready state|VSphereVM to become ready)')
  # A health check may replace each waiting Machine before it is old enough. The log has the wait of those before it.
  patience: "!alive && awaited.exists(l, collected(since(l.at)) && since(l.at) >= limit) ? duration('1m') : limit"
  neglected: "waiting.filter(o, (o.deleting() ? o.deletingFor() : o.age()) >= patience && !justStarted && !progress)"
  silent: logCovers('capv', window) || hung && collected(log('capv'))
  unreachable: known(vsphereclusters).exists(c, collected(c.condition('VCenterAvailable').status) && c.condition('VCenterAvailable').status == 'False')
  nothingElseShows: complete(clusters) && complete(capv) && silent

  polls: vmAwaited.after(vmWork)
  # One reconcile of a VSphereMachine logs two such lines.
  pollsInVain: >-
    polls.size() > 0 && polls.size() + vmUpdated.after(vmWork).size() >= 3 &&
    vmWork.last().optMap(work, since(work.at) - since(polls.last().value().at) >= limit).orValue(true)
ruledOut:
  - when: waiting.size() > 0 && stopped
    summary: Objects are waiting because CAPV has no ready pod, which is another fault.
  - when: waiting.size() > 0 && failures.size() > 0
    summary: Objects are waiting because CAPV's reconciles fail. It is still trying, so it is not deadlocked.
    evidence: [of: failures.last()]
  - when: neglected.size() > 0 && work.within(limit).size() > 0
    summary: Objects are waiting although CAPV still gets its vCenter session, so it is not deadlocked.
    evidence: [of: work.last()]
  # Any controller logs the odd failed watch.
  - when: neglected.size() > 0 && cutOff.size() >= 3 && !hung
    summary: Objects are waiting because CAPV cannot read or write them, which is another fault.
    evidence: [of: cutOff.last()]
rules:
  - each: neglected
    when: withoutKeepAlive && (!unreachable || silent)
    verdict: suspected
    summary: >-
      CAPV leaves objects unreconciled, as it does when a call that holds the session lock never returns.
      This release has no keep-alive, so the call is another. A goroutine dump would show which.
    evidence: [text: "has waited $(self.deleting() ? self.deletingFor() : self.age()) for CAPV"]
  - each: neglected
    when: "!unreachable || silent"
    confirm: nothingElseShows
    summary: &deadlocked >-
      CAPV is running but has stopped reconciling everything that needs vCenter, and logs no error.
      After a failed keep-alive it logged out from inside the keep-alive handler, and every reconcile now waits on the session lock.
    unconfirmed: CAPV leaves objects unreconciled, as it does when it deadlocks. A pause, a stopped CAPV or a failing login would look the same.
    explains: &withoutVM machines.filter(m, m.?spec.providerID.orValue('') == '')
    evidence:
      - {when: "!self.deleting()", text: "created $(self.age()) ago, and still has no status"}
      - {when: self.deleting(), text: "deleted $(self.deletingFor()) ago, and CAPV has not begun to delete it"}
      - of: "[keepAlives.last(), logouts.last()]"
      - {when: keepAlives.size() + logouts.size() == 0, of: "log('capv', 'waiting for ready state').last()"}
      - {of: readyPods, text: is Ready}
  - each: halted
    when: hung && !stopped
    confirm: nothingElseShows
    summary: *deadlocked
    explains: *withoutVM
    evidence:
      - &midway {text: "CAPV began to $(self.deleting() ? 'delete' : 'create') it, and has not finished after $(self.deleting() ? self.deletingFor() : self.age())"}
      - of: "[keepAlives.last(), logouts.last()]"
      - {of: readyPods, text: is Ready}
  # A working CAPV logs a task's state at every resync.
  - each: halted
    when: >-
      !alive && !stopped && !unreachable && !self.deleting() && self.conditions().exists(c, c.reason in ['Cloning', 'PoweringOn']) &&
      self.age() >= window && awaited.size() > 0 && collected(silent) && !withoutKeepAlive
    verdict: suspected
    summary: CAPV has stopped looking at a VM's task, and logs no error, while the controller that needs no session goes on. So it does when it deadlocks.
    evidence: [*midway]
  - each: halted
    when: "!alive && !stopped"
    verdict: unknown
    summary: Work on a VM does not end, and nothing in CAPV's log shows whether it is slow or CAPV has hung.
  - each: waiting
    when: "true"
    verdict: unknown
    summary: Objects are waiting for CAPV, but not for long enough to judge. Look again in 10m.
  - each: site
    when: hung && neglected.size() == 0 && halted.size() == 0 && !(collected(vspherevms) && collected(vsphereclusters))
    verdict: suspected
    summary: &loggedOut >-
      CAPV began to log out after a failed keep-alive, and did no work afterwards, as when it deadlocks.
      The keep-alive's own logout never returns, and a reconcile's waits for it while holding the session lock.
    evidence: [of: "[keepAlives.last(), logouts.last()]"]
  - each: site
    when: firstStage && neglected.size() == 0 && !(hung && halted.size() > 0) && sameProcess
    verdict: risk
    summary: >-
      CAPV logged out from inside a failed keep-alive, which never returns. From the next failed session check on,
      it does no work that needs vCenter until it is restarted.
    objects: capv
signs:
  keepAliveFailed: [failed to keep alive, "rest client session expired, clearing session"]
  loggedOut: performing session log out
  inactiveLoggedOut: [session because it is inactive, logout REST session succeed]
  logoutReturned: [logout session succeed, failed to logout session, unable to logout session, cached vSphere client session]
  # In a goroutine dump.
  handlerStopping: keepalive.(*handler).Stop
  sessionWanted: pkg/session.GetOrCreate
  # These two come from the VSphereMachine controller, which needs no session.
  vmAwaited: [waiting for ready state, Waiting for VSphereVM to become ready]
  vmUpdated: [updated vm, Updated VSphereVM]
  vmWork: [created vm, Created VSphereVM, vspherevm-controller, controller=vspherevm, "controller:vspherevm", starting clone process,
    VM state is not reconciled, Task is still, VSphereVM is ready, "Reason: Cloning", "Reason: PoweringOn", WaitingForIPAllocation,
    WaitingForStaticIPAllocation]
  otherCause: [Reconciler error, thumbprint does not match, VCenterUnreachable, "x509: certificate", incorrect user name or password,
    InvalidLogin, create tags manager, session count is limited, error checking if session is active,
    Unable to find VM by BIOS UUID, Error state detected, unable to find temp, CloningFailed, PoweringOnFailed, Insufficient resources,
    failed calling webhook, Reconciliation is paused, cluster that is paused, "Paused: true",
    node.cloudprovider.kubernetes.io/uninitialized, providerID is empty]
pasted:
  - when: >-
      !collected(vspherevms) && keepAliveFailed.size() > 0 && (
        loggedOut.after(keepAliveFailed).size() > 0 && (otherCause + vmWork + logoutReturned).after(loggedOut).size() == 0 &&
          loggedOut.after(keepAliveFailed).size() + vmAwaited.after(loggedOut).size() >= 2 ||
        inactiveLoggedOut.after(keepAliveFailed).size() > 0 && (otherCause + logoutReturned).after(inactiveLoggedOut).size() == 0)
    needs: nothingElseShows
    summary: *loggedOut
    evidence: [of: "[keepAliveFailed.last(), loggedOut.last(), inactiveLoggedOut.last()]"]
  - when: handlerStopping.size() > 0 && sessionWanted.size() > 0
    needs: nothingElseShows
    summary: A goroutine of CAPV waits for the keep-alive handler to stop, and a reconcile waits for its session. That is the deadlock.
    evidence: [of: "[handlerStopping.last(), sessionWanted.last()]"]
  - when: >-
      !collected(vspherevms) && pollsInVain && otherCause.size() == 0 && !unreachable &&
      !known(clusters).exists(c, c.paused() || collected(c.because('VCenterUnreachable').reason) && c.because('VCenterUnreachable').reason != '')
    needs: nothingElseShows
    summary: >-
      CAPV's VSphereMachine controller keeps waiting for a VSphereVM, with no error and no sign of work in vCenter.
      That is how its log looks when every reconcile that needs vCenter is blocked on the session lock.
    evidence: [of: "[vmAwaited.last(), keepAliveFailed.last(), vmUpdated.last()]"]
