formatVersion: 1
let:
  skipped: found.filter(o, o.kind == 'Node')
  claims: found.filter(o, o.kind == 'PersistentVolumeClaim')
require:
  - that: skipped.all(n, !n.?spec.taints.orValue([]).exists(t, t.key == 'node.cloudprovider.kubernetes.io/uninitialized'))
    otherwise: a Node already waits for the cloud provider, so get that working first
  - that: claims.size() == 0 || controllers.size() > 0
    otherwise: the evidence has no pod of vsphere-csi-controller to restart
warnings:
  - each: skipped
    say: Node $(it.name()) takes no new pods until the cloud provider has initialised it. Its running pods stay.
  - if: claims.size() > 0
    say: No volume is created, attached or detached while the CSI controller restarts. Mounted volumes go on working.
steps:
  - each: skipped
    say: Give Node $(it.name()) the uninitialized taint
    because:
      Node $(it.name()) has no providerID: $(it).all(n, n.?spec.providerID.orValue('') == '')
    patch:
      of: it
      merge:
        spec:
          taints:
            "[key=node.cloudprovider.kubernetes.io/uninitialized]": {key: node.cloudprovider.kubernetes.io/uninitialized, value: "true", effect: NoSchedule}
  - if: skipped.size() > 0
    say: Wait until the cloud provider has initialised the Nodes
    wait:
      within: 10m
      until:
        each Node has a providerID: $(skipped).all(n, n.?spec.providerID.orValue('') != '')
  # An attach reads the Node again by itself, but only a restart fills an empty list of VMs.
  - if: claims.size() > 0
    each: controllers
    say: Delete pod $(it.name()), so that the CSI controller registers the Nodes again
    because:
      a controller will replace the pod: $(it).all(p, p.owner('ReplicaSet') != '' || p.owner('StatefulSet') != '')
    delete: {of: it}
  - say: Wait until the claims are bound, and the pods that waited run
    wait:
      within: 20m
      until:
        no claim or pod that waited is Pending: >-
          $(claims).all(c, c.?status.phase.orValue('') != 'Pending') && $(found.filter(o, o.kind == 'Pod')).all(p, p.?status.phase.orValue('') != 'Pending')
