formatVersion: 1
name: inventory-path-missing
cause: >-
  A folder, resource pool, network, datastore or datacenter that a VSphereVM names does not resolve to exactly one object, so CAPV cannot
  start the clone. It was renamed, moved or removed, the name is misspelt, or CAPV's account may not see it.
workaround: >-
  Look the name up with govc, as CAPV's account. Restore the object under that name, or roll out a VSphereMachineTemplate with the present
  one. CAPV tries again within about 17 minutes, or at once if it is restarted.
source: https://github.com/kubernetes-sigs/cluster-api-provider-vsphere/issues/3651
versions: {affected: Every version, fixed: Not a defect, of: [capv]}
needs: [vspherevms]
clear: No VSphereVM is waiting for a folder, resource pool, network, datastore or datacenter that CAPV cannot find.
let:
  # These are the words of govmomi's finder. CAPV's own, around them, also wrap a connection error.
  unresolved: >-
    "((?:folder|resource pool|network|datastore|datacenter) '[^']*' not found|" +
    "path '[^']*' resolves to multiple (?:folder|resource pool|network|datastore|datacenter)s)"
  complaints: self.conditions().filter(c, c.message.matches(unresolved))
  # A reconcile that keeps failing logs at least every 1000 seconds.
  failures: log('capv', 'Reconciler error').within(duration('20m')).matching(unresolved)
  # CAPV needs the datacenter and the folder before it sets VMProvisioned. A later change of that shows the error to be over.
  logged: >-
    failures.filter(l, l.text.matches(self.name() + '([^a-z0-9.-]|$)') &&
      self.conditions().all(c, !c.type.endsWith('Provisioned') || c.message.matches(unresolved) || since(c.lastTransitionTime) >= since(l.at)))
  waiting: (self.deleting() || !self.?status.ready.orValue(false)) && (complaints.size() > 0 || logged.size() > 0)
  reason: regex.extract((complaints.map(c, c.message) + known(logged).map(l, l.text))[0], unresolved).orValue('')
  complaining: (known(vspheremachines) + known(machines)).filter(m, m.conditions().exists(c, c.message.matches(unresolved)))
rules:
  - each: vspherevms
    when: "waiting && (self.deleting() ? self.deletingFor() : self.age()) > duration('5m')"
    summary: "VSphereVM $(self.name()) is stuck, because CAPV cannot resolve a name in its spec: $(reason)."
    objects: [self, machines.named(self.name())]
    evidence: &evidence [of: complaints, of: logged]
  - each: vspherevms
    when: waiting
    verdict: unknown
    summary: CAPV has just failed to resolve a name for $(self.name()). It is too early to tell whether that will last.
    evidence: *evidence
  - each: site
    when: "!collected(vspherevms) && complaining.size() > 0"
    verdict: suspected
    summary: A Machine or VSphereMachine reports that CAPV cannot resolve a name in its spec.
    objects: [complaining]
pasted:
  - anyOf:
      - ["failed to reconcile VM: folder", not found]
      - [unable to get folder, not found]
      - [unable to get resource pool, not found]
      - [unable to get resource pool, resolves to multiple]
      - [unable to find network, not found]
      - [unable to find network, resolves to multiple]
      - [unable to get datastore, not found]
      - [to find datacenter, not found]
    until: (?i)cloning machine.*\bname"?="([^"]+)"
    summary: The text shows a folder, resource pool, network, datastore or datacenter that CAPV cannot resolve.
