// Package cloudprovider is the vSphere cloud controller manager of a workload cluster. It follows
// cloud-provider-vsphere 1.34, whose paravirtual mode serves the clusters of a Supervisor.
//
// Modelled: giving a new Node its provider ID and removing the uninitialized taint; deleting a Node that is not Ready
// if its VM is gone, but not if that is only inaccessible. Under a Supervisor a Node gets the shutdown taint while its
// VM is off. Elsewhere it does not: a lookup fails unless VMware Tools report on the guest, which also keeps a new Node
// waiting. There it reads its account and its grounds to trust vCenter from its Secret at the start, and the account
// again whenever a login is refused.
//
// Left out: the configuration file, in which upstream has the thumbprint, and the server's name in the Secret's
// keys; addresses, which the kubelet reports here and upstream reads from vCenter every five minutes; zone and instance
// type labels; the Event Synced; load balancers and routes. Upstream asks about a Node that is not Ready every five
// seconds, and backs off from a new one for up to 1000 s. Here a Supervisor's VMs are watched, and vCenter is asked
// less often the longer the Node has been down, but at least every two minutes. An inaccessible VM is found by its
// Node's name, where upstream keeps a reference in memory.
//
// Inferred: that Tools which report no address report no host name either.
package cloudprovider
