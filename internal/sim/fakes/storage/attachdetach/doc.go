// Package attachdetach is the attach/detach controller of Kubernetes v1.9, with a later release's CSI plugin.
//
// # What it models
//
// The desired state comes from the pods. The actual state is recovered at the start from the Nodes and the
// VolumeAttachments, and is then kept in memory, where it outlives a deleted Node. Each pass starts detaches, then
// attaches. A detach waits until the volume has left the Node's volumesInUse, or for 6 minutes. The volume leaves
// volumesAttached before the detach, and returns if that fails. A volume has one operation at a time, with a back-off
// from 500 ms to 2m2s. A volume that one node has is not given to another, unless its plugin allows that.
// [Decisions] has the rules of v1.34 for a forced detach.
//
// # Where it differs
//
// Passes follow changes and timers, where upstream runs one every 100 ms. Only the first try of a detach takes the
// volume out of volumesAttached, so retries write nothing. Attaches and detaches back off separately. The check that
// volumes are still attached covers CSI alone, and is immediate.
//
// It leaves out inline volumes, CSIDriver objects, device paths, the SuccessfulAttachVolume event, and the later
// wording of the multi-attach event, which names the pods that use the volume.
package attachdetach
