// Package guestcsi is the vSphere CSI controller v2.5.0 of a Supervisor's workload cluster, with its attacher and
// provisioner sidecars.
//
// # What it models
//
// A volume is a claim in the cluster's Supervisor namespace, and a node is the VirtualMachine of the same name. The
// driver attaches and detaches by a full update of the VirtualMachine's spec.volumes, one volume at a time, and then
// waits 4 minutes for status.volumes to agree. A VirtualMachine that is missing or being deleted has no volumes. A
// failed update is tried again for 4 minutes. An attach loses that error, as upstream does, and so ends in the wait's
// timeout. The provisioner does not delete a volume that has a VolumeAttachment.
//
// # Where it differs
//
// Upstream repeats a failed update with no pause. Here every try is a real request, so the first failure costs 1 s of
// virtual time, and each next one 16 times as much, up to the deadline: four tries in 4 minutes. An attachError or
// detachError is written when its message changes, so its time is that of the first such failure.
//
// It leaves out gRPC and the sidecars' 300 s timeout, the node plugin, the syncer, file volumes, resizing and snapshots.
//
// # What is inferred
//
// That a VolumeAttachment stays attached after a failed detach, and the sidecars' back-off from 1 s to 5 minutes.
package guestcsi
