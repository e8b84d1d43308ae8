// Package intree is the vSphere cloud provider and volume plugin that were part of Kubernetes, from v1.9.1 to v1.11.5.
//
// # What it models
//
// The node manager searches for a Node's VM once, and knows it until the Node's deletion. It answers "No VM found" for
// any other name without asking vCenter. The node controller deletes a Node that is not Ready and whose instance is not
// found. Disks are really created, attached, detached and deleted in vCenter. [Decisions] holds the differences
// between releases. A StorageClass may name a datastore. A disk that has left its path counts as detached, though its VM lists it.
//
// # Where it differs
//
// A Node without a provider ID is matched to its VM by name. Upstream looks up the instance of a Node that is not Ready
// every 5 s. Here the interval grows from that with the length of the outage, to 2 minutes. A disk that cannot be deleted
// leaves its volume Released, not Failed.
//
// It leaves out disk sizes and formats, storage policies, zones, several vCenters, node addresses and suspended VMs.
package intree
