formatVersion: 1
require:
  - that: itsNode.size() == 1
    otherwise: Node $(node) is gone
  - that: >-
      holders.all(p, !p.?spec.tolerations.orValue([]).exists(t, t.?key.orValue('') == '' && t.?effect.orValue('') in ['', 'NoSchedule']))
    otherwise: a DaemonSet tolerates every taint, so its pod would return. Change the DaemonSet to avoid Node $(node)
warnings:
  - each: holders
    say: DaemonSet $(it.owner('DaemonSet')) stops on Node $(node) before the Node's other daemons do.
  - each: found.filter(o, o.kind == 'Machine' && o != self)
    say: Machine $(it.name()) waits too. Run this fix again for it.
  - say: No other cluster is changed or rolled. Each later Machine that has such a pod will wait in the same way.
steps:
  - say: Keep new pods of DaemonSets off Node $(node)
    because:
      Machine $(self.name()) is being deleted: $(self).exists(m, m.deleting())
      Node $(node) is Ready, so its kubelet can unmount the volumes: $(itsNode).exists(n, n.condition('Ready').status == 'True')
    patch:
      of: itsNode[0]
      merge: {spec: {taints: {"[key=vrepro.io/leaving]": {key: vrepro.io/leaving, effect: NoSchedule}}}}
  - each: holders
    say: Delete pod $(it.namespace())/$(it.name())
    because:
      Machine $(self.name()) is being deleted: $(self).exists(m, m.deleting())
    delete: {of: it}
  - say: Wait until the volumes have been detached, and the Machine is gone
    wait:
      within: 30m
      until:
        Machine $(self.name()) is gone: $(self).size() == 0
