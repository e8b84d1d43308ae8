formatVersion: 1
name: csi-cannot-find-node
cause: >-
  The CSI driver finds a node's VM by the Node's providerID, and the Node had none when the driver registered it. The cloud provider
  sets one only on a Node that has the uninitialized taint.
workaround: >-
  Give each Node without a providerID the taint node.cloudprovider.kubernetes.io/uninitialized=true:NoSchedule, and check that the cloud
  provider removes it. If the errors go on, restart the CSI controller. In future, run kubelets with --cloud-provider=external, and
  install CSI after the cloud provider.
source: https://github.com/kubernetes-sigs/vsphere-csi-driver/issues/141
versions: {affected: vSphere CSI before v2.5.0, fixed: v2.5.0 reads a node's UUID from its CSINode, of: [csi]}
fix: {related: [controllers]}
needs: [workload.volumeattachments]
clear: The CSI driver has not failed to find a node that is there.
let:
  name: self.?spec.nodeName.orValue('')
  failure: >-
    self.deleting() ? self.?status.detachError.message.orValue('') :
    self.?status.attached.orValue(false) ? '' : self.?status.attachError.message.orValue('')
  notFound: >-
    self.?spec.attacher.orValue('') == 'csi.vsphere.vmware.com' && failure.matches("(?i)failed to find VirtualMachine for node.*wasn't found")
  # A node that is gone or down may really have no VM. A detach is usually from such a node.
  alive: workload.nodes.named(name).filter(n, n.condition('Ready').status == 'True')
  failing: notFound && (!self.deleting() && !collected(workload.nodes) || alive.size() > 0)
  waiting: >-
    workload.pods.where('spec.nodeName', name).filter(p, p.?status.phase.orValue('') == 'Pending' &&
      p.?spec.volumes.orValue([]).exists(v, has(v.persistentVolumeClaim)))
  refusals: >-
    self.events().filter(e, e.?reason.orValue('') == 'ProvisioningFailed' && e.?message.orValue('').matches('(?i)empty List of Node VMs'))
  unplaced: self.?status.phase.orValue('') == 'Pending' && !self.deleting() && refusals.size() > 0
  unnamed: workload.nodes.filter(n, n.?spec.providerID.orValue('') == '')
  registeredEmpty: workload.log('csi').matching('with nodeUUID \\\\?"\\\\?"|Empty node ?UUID observed')
  controllers: known(workload.pods).filter(p, p.name().startsWith('vsphere-csi-controller-') && !p.deleting())
rules:
  - each: workload.volumeattachments
    when: failing && self.age() <= duration('5m')
    verdict: unknown
    summary: The CSI driver does not find node $(name), but not for long enough to judge.
    evidence: [text: $(failure)]
  - each: workload.volumeattachments
    when: failing
    confirm: alive.exists(n, n.?spec.providerID.orValue('') == '')
    summary: The CSI driver cannot find the VM of node $(name), which is Ready and has no providerID.
    unconfirmed: The CSI driver cannot find the VM of node $(name). Check that the Node has a providerID.
    objects: [self, alive, waiting]
    evidence:
      - text: $(failure)
      - of: alive
        text: is Ready, with the providerID '$(it.?spec.providerID.orValue(''))'
  - each: workload.volumeattachments
    when: failing && collected(workload.nodes)
    verdict: suspected
    summary: The CSI driver cannot find the VM of node $(name), although that is Ready and has a providerID.
    workaround: &otherwise >-
      Check that each Node's providerID is its VM's BIOS UUID, and that the driver's account sees the VMs in the datacenters of its
      configuration. Then restart the CSI controller.
    objects: [self, alive, waiting]
    evidence: [text: $(failure)]
  - each: workload.persistentvolumeclaims
    when: unplaced && self.age() <= duration('5m')
    verdict: unknown
    summary: The CSI driver knows no node's VM yet, but not for long enough to judge.
    evidence: [of: refusals]
  - each: workload.persistentvolumeclaims
    when: unplaced
    confirm: unnamed.size() > 0 || registeredEmpty.size() > 0
    summary: Claim $(self.name()) gets no volume, because the CSI driver registered the Nodes while they had no providerID, and knows no VM.
    unconfirmed: Claim $(self.name()) gets no volume, because the CSI driver knows no node's VM.
    objects: [self, unnamed]
    evidence:
      - of: refusals
      - of: unnamed
        text: has no providerID
      - of: registeredEmpty
  - each: workload.persistentvolumeclaims
    when: unplaced && collected(workload.nodes) && collected(workload.log('csi'))
    verdict: suspected
    summary: Claim $(self.name()) gets no volume, because the CSI driver knows no node's VM, although each Node has a providerID.
    workaround: *otherwise
    evidence: [of: refusals]
pasted:
  - anyOf:
      - [AttachVolume.Attach failed, failed to find VirtualMachine for node, wasn't found]
      - [Attach Error, failed to find VirtualMachine for node, wasn't found]
      - [failed to attach, failed to find VirtualMachine for node, wasn't found]
    except: [DetachVolume.Detach failed, Detach Error, failed to detach]
    until: AttachVolume.Attach succeeded for volume \W*([\w.-]+)
    summary: The text shows an attach that fails because the CSI driver cannot find the node's VM.
  - anyOf:
      - Empty List of Node VMs
      - with empty providerId found in the cluster
    until: [Successfully provisioned volume, Volume created successfully]
    repeats: 3
    summary: The text shows a CSI driver that does not know the nodes' VMs.
