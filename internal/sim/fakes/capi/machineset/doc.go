// Package machineset is Cluster API's MachineSet controller. It follows v1.14.2.
//
// It models the cloning of templates, scaling with the deletion order, the remediation of Machines that failed a
// health check, in-place propagation of labels, annotations and timeouts, and the ControlPlaneIsStable preflight
// check. As upstream, a Machine that is being deleted still counts as a replica.
//
// Before v1.14.2 a Machine is ready and available if its Node is ready. Propagation starts with v1.4.0, and the
// preflight check with v1.9.0. v1.3.0 and v1.4.0 log each Machine that a scale-down is waiting for. From v1.14.2 it
// deletes the infrastructure and bootstrap objects that an interrupted creation has left without a Machine.
//
// It leaves out the adoption of orphans, machineNaming, maxInFlight, the version skew checks, the removal of
// labels and annotations that a template no longer has, and events. Nothing is inferred.
package machineset
