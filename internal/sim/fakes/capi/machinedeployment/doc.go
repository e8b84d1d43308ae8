// Package machinedeployment is Cluster API's MachineDeployment controller. It follows v1.14.2.
//
// It models the choice or creation of the current MachineSet, revisions, the rolling update with maxSurge and
// maxUnavailable, spec.rollout.after, in-place propagation to the current MachineSet, and pruning.
//
// Old empty MachineSets are pruned once a rollout is complete: all of them in v1.14.2, and all but the newest
// before. Before v1.4.0 a MachineSet is named after its template's hash, and a change to the template's labels,
// annotations or timeouts is rolled out. Before v1.14.2 a Machine is available if its Node is ready. The
// arithmetic of the rolling update is that of v1.14.2 in every release, and counts the Machines themselves
// where upstream reads the MachineSets' statuses. Limits, revisions and the comparison of templates are upstream's
// own code. Its planner is not exported.
//
// From v1.4.0 it waits 10 seconds for its cache to show a new MachineSet. v1.14.2 puts off the next reconcile instead.
// The waits after an update or a deletion, which v1.12 and v1.13 have, belong to no modelled release.
//
// It leaves out the OnDelete strategy, which it rejects, scaling while spec.paused is set, in-place updates, the
// adoption of orphans, and events. Nothing is inferred.
package machinedeployment
