formatVersion: 1
name: cluster-paused
cause: The Cluster has spec.paused set, so every Cluster API controller leaves it alone. A failed clusterctl move leaves it so.
workaround: >-
  First make sure that no other management cluster owns this cluster, and that no repair is under way. Then set the Cluster's
  spec.paused to false. Every change made meanwhile is carried out at once.
source: https://github.com/kubernetes-sigs/cluster-api/issues/7407
fix: {flags: --sole-owner ANSWER, note: ANSWER is yes once you have made sure that no other management cluster has this Cluster.}
versions: {affected: Every version, fixed: Not a defect, of: [capi]}
needs: [clusters]
clear: No Cluster has been left paused with work waiting.
let:
  paused: self.?spec.paused.orValue(false)
  annotated: "'cluster.x-k8s.io/paused' in self.?metadata.annotations.orValue({})"
  # Cluster API has this condition from v1.9.
  condition: self.condition('Paused')
  dated: collected(condition) && condition.status == 'True'
  unfinished: machines.filter(m, m.deleting() || !m.?status.nodeRef.hasValue())
  unapplied: >-
    (machinedeployments + kubeadmcontrolplanes).filter(o, o.?spec.replicas.orValue(0) != o.?status.replicas.orValue(0) ||
      o.?metadata.generation.orValue(0) > o.?status.observedGeneration.orValue(0))
  upgrade: >-
    self.?spec.topology.version.hasValue() && kubeadmcontrolplanes.exists(k, k.?spec.version.orValue('') != self.spec.topology.version)
  waiting: self.deleting() || unfinished.exists(m, true) || unapplied.exists(o, true) || upgrade
  # A controller that runs sets the phase within seconds, so a deletion that has not begun dates the pause.
  long: >-
    dated ? since(condition.lastTransitionTime) > duration('30m') :
    machines.exists(m, m.deletingFor() > duration('30m') && m.?status.phase.orValue('') != 'Deleting') ||
    self.deletingFor() > duration('30m') && self.?status.phase.orValue('') != 'Deleting'
  held: machines.filter(m, m.says('Cluster spec.paused') && since(m.condition('Paused').lastTransitionTime) > duration('30m'))
rules:
  - each: clusters
    when: paused && long
    confirm: waiting
    summary: Cluster $(self.name()) has been paused for over half an hour, and changes to it are not carried out.
    objects: [self, unfinished, unapplied]
    evidence:
      - text: has spec.paused set
      - of: condition
      - of: unfinished.filter(m, m.deleting())
        text: was deleted $(it.deletingFor()) ago, and is still there
      - of: unapplied
        text: has a change that is not carried out
  - each: clusters
    when: paused && !dated
    confirm: waiting
    verdict: suspected
    summary: Cluster $(self.name()) is paused with work waiting. Nothing shows for how long, so a move or a repair may still be running.
    unconfirmed: Cluster $(self.name()) is paused. Nothing shows for how long, or whether work is waiting.
    evidence: [text: has spec.paused set]
  # A paused cluster writes nothing, so the newest timestamp in a file can be the pause itself.
  - each: clusters
    when: paused && !long && waiting
    verdict: unknown
    summary: Cluster $(self.name()) has only just been paused, as during a move or a repair. It is too early to tell whether it will stay so.
    evidence: [of: condition]
  - each: clusters
    when: paused && (long || !dated)
    verdict: risk
    summary: Cluster $(self.name()) is paused. Nothing is waiting yet, but no change or remediation will be carried out.
    evidence: [text: has spec.paused set]
  # The annotation stops only the Cluster's own controllers, and clearing spec.paused does not undo it.
  - each: clusters
    when: "!paused && annotated && (self.deleting() || upgrade) && (!dated || long)"
    verdict: suspected
    summary: Cluster $(self.name()) has the paused annotation, and its deletion or upgrade is not carried out.
    workaround: Make sure that no repair is under way. Then remove the Cluster's annotation cluster.x-k8s.io/paused.
    evidence: [text: has the annotation cluster.x-k8s.io/paused]
  - each: site
    when: "!collected(clusters) && held.size() > 0"
    verdict: suspected
    summary: A Machine reports that its Cluster has been paused for over half an hour.
    objects: [held]
    evidence:
      - of: held.map(m, m.condition('Paused'))
pasted:
  - anyOf: [Reconciliation is paused, Pausing reconciliation for this object, linked to a cluster that is paused, Cluster spec.paused is set to true]
    # The second is Crossplane's.
    except: [Unpausing, via the pause annotation]
    until: 'Unpausing reconciliation.*\bname"?[=:]"([^"]+)"'
    summary: The text shows a controller skipping an object that is paused, or whose Cluster is.
