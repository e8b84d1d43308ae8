// Package cloudprovider is the vSphere cloud controller manager of a workload cluster. It follows
// cloud-provider-vsphere 1.34, whose paravirtual mode serves the clusters of a Supervisor.
//
// Modelled: giving a new Node its provider ID and removing the uninitialized taint; for a Node that is not Ready,
// deleting it if its VM is gone, and the shutdown taint while its VM is off. Outside a Supervisor it reads
// its account and its grounds to trust vCenter from its Secret at the start, and the account again whenever a login is
// refused. It does not initialise a Node until VMware Tools report on the guest.
//
// Left out: the configuration file, in which upstream has the thumbprint, and the server's name in the Secret's
// keys; addresses, which the kubelet reports here; zone and instance type labels; load balancers and routes.
// Upstream asks about a Node that is not Ready every five seconds. Here a Supervisor's VMs are watched, and
// vCenter is asked less often the longer the Node has been down, but at least every two minutes.
//
// Inferred: that Tools which report no address report no host name either.
package cloudprovider
