package sim

import (
	"context"

	internal "github.com/vrepro/vrepro/internal/sim"
)

// LinkCondition is how a component's link to a server treats requests.
type LinkCondition = internal.LinkCondition

// The conditions of a link.
const (
	LinkHealthy     LinkCondition = internal.LinkHealthy
	LinkRefuse      LinkCondition = internal.LinkRefuse      // closes each connection without an answer
	LinkReset       LinkCondition = internal.LinkReset       // resets each connection
	LinkHang        LinkCondition = internal.LinkHang        // holds each call until the link changes
	LinkUnavailable LinkCondition = internal.LinkUnavailable // answers 503
	LinkLoseReply   LinkCondition = internal.LinkLoseReply   // lets one call through, drops its reply, and heals
)

// VCenter is a world's vCenter.
type VCenter struct{ impl *internal.VCenter }

// VCenter returns the world's vCenter.
func (w *World) VCenter() *VCenter { return &VCenter{w.impl().VCenter()} }

// SetLink changes one component's link to vCenter.
func (v *VCenter) SetLink(component string, condition LinkCondition) error {
	return v.impl.SetLink(component, condition)
}

// SetAPILink changes one component's link to a cluster's API server. While that is down the component's writes fail,
// and it learns of no change there. When it heals, the component catches up.
func (w *World) SetAPILink(component, cluster string, condition LinkCondition) error {
	return w.impl().SetAPILink(component, cluster, condition)
}

// Restart is `kubectl rollout restart`, and waits for the new pod, in which the component starts with no memory.
func (w *World) Restart(ctx context.Context, component string) error {
	return w.impl().Restart(ctx, component)
}

// Hold suspends a component. It keeps its memory, its pod stays Ready and its webhooks answer, but it does nothing
// else until Resume or a restart. A name such as "capi/machineset" suspends only that controller.
func (w *World) Hold(component string) error { return w.impl().Hold(component) }

// Resume ends the holds and paused reconciles of a component, or of one controller.
func (w *World) Resume(component string) error { return w.impl().Resume(component) }
