package attachdetach

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/nodes"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

const maxWaitForUnmount = 6 * time.Minute

// Reconcile is one pass. It starts operations, and does not wait for them.
func (c *controller) Reconcile(ctx context.Context, _ reconcile.Request) (_ reconcile.Result, err error) {
	c.followVolumeAttachments()
	desired := c.desiredState()
	for _, p := range c.markUnwanted(desired) {
		err = errors.Join(err, c.detachIfDue(ctx, p))
	}
	maps.DeleteFunc(c.refused, func(p placement, _ bool) bool { return desired[p].volume == nil })
	for _, p := range sortedPlacements(desired) {
		c.attachIfDue(ctx, p, desired[p])
	}
	return reconcile.Result{}, errors.Join(err, c.updateNodeStatuses(ctx))
}

// markUnwanted returns the attachments that no pod wants. Those that were tried longest ago come first, because the
// nodes of one volume share its back-off.
func (c *controller) markUnwanted(desired map[placement]demand) (unwanted []placement) {
	for _, p := range sortedPlacements(c.actual) {
		a := c.actual[p]
		if _, wanted := desired[p]; wanted {
			a.unwantedSince = time.Time{}
			continue
		}
		if a.unwantedSince.IsZero() {
			a.unwantedSince = c.env.Now()
		}
		unwanted = append(unwanted, p)
	}
	slices.SortStableFunc(unwanted, func(a, b placement) int { return c.actual[a].lastDetach.Compare(c.actual[b].lastDetach) })
	return unwanted
}

func (c *controller) detachIfDue(ctx context.Context, p placement) error {
	a, op := c.actual[p], operation{volume: p.volume, kind: detach}
	due, forced := c.mayDetach(p, a)
	if !due || !c.operations.mayStart(op) {
		return nil
	}
	if err := c.withdraw(ctx, p, a); err != nil {
		return err
	}
	c.env.Log.Info("attacherDetacher.DetachVolume started " + describe(p, a) + forced)
	a.uncertain, a.lastDetach = true, c.env.Now()
	c.operations.start(op, func(ctx context.Context) error {
		if err := a.plugin.Detach(ctx, a.volume, p.node); err != nil && c.env.Chooses("detach-error", "retry") {
			a.listed = true
			return fmt.Errorf("DetachVolume.Detach failed %s : %w", describe(p, a), err)
		}
		delete(c.actual, p)
		c.env.Log.Info("DetachVolume.Detach succeeded " + describe(p, a))
		return nil
	})
	return nil
}

// mayDetach also returns the log's words for a detach of a volume that is still mounted.
func (c *controller) mayDetach(p placement, a *attachment) (due bool, forced string) {
	if !slices.Contains(c.inUse[p.node], corev1.UniqueVolumeName(p.volume)) {
		return true, ""
	}
	if node := kube.Find[corev1.Node](c.env.Client, "", p.node); node != nil && !c.env.Chooses("forced-detach", "any-node") {
		if nodes.HasTaint(node, corev1.TaintNodeOutOfService) {
			return true, " node has out-of-service taint, force detaching"
		}
		if nodes.Ready(node) {
			return false, ""
		}
	}
	if c.env.Chooses("forced-detach", "never") {
		return false, ""
	}
	if wait := maxWaitForUnmount - c.env.Since(a.unwantedSince); wait > 0 {
		c.operations.passAfter(wait)
		return false, ""
	}
	return true, fmt.Sprintf(" This volume is not safe to detach, but maxWaitForUnmountDuration %s expired, force detaching", maxWaitForUnmount)
}

// withdraw tells the kubelet not to mount a volume whose first detach is about to begin.
func (c *controller) withdraw(ctx context.Context, p placement, a *attachment) error {
	node := kube.Find[corev1.Node](c.env.Client, "", p.node)
	if a.uncertain || node == nil {
		return nil
	}
	a.listed = false
	err := c.updateNodeStatus(ctx, node)
	a.listed = err != nil
	return err
}

func (c *controller) attachIfDue(ctx context.Context, p placement, d demand) {
	a, op := c.actual[p], operation{volume: p.volume, kind: attach}
	if a != nil && !a.uncertain || kube.Find[corev1.Node](c.env.Client, "", p.node) == nil || !c.operations.mayStart(op) {
		return
	}
	if a == nil {
		a = c.newAttachment(p.volume, d.volume.Name)
	}
	if c.isAttachedElsewhere(p) && !allowsMultiAttach(a.plugin, d.volume) {
		c.refuse(ctx, p, d)
		return
	}
	delete(c.refused, p)
	a.listed, a.uncertain = false, true
	if a.plugin == c.csi {
		// The VolumeAttachment has to be deleted some day, even if the attach fails.
		c.actual[p] = a
	}
	c.operations.start(op, func(ctx context.Context) error {
		if err := a.plugin.Attach(ctx, a.volume, p.node); err != nil {
			c.warn(ctx, d, fmt.Sprintf("AttachVolume.Attach failed for volume %q : %s", a.volume.Name, component.ErrorText(err)))
			return fmt.Errorf("AttachVolume.Attach failed %s : %w", describe(p, a), err)
		}
		a.listed, a.uncertain, c.actual[p] = true, false, a
		c.env.Log.Info("AttachVolume.Attach succeeded " + describe(p, a))
		return nil
	})
}

func (c *controller) isAttachedElsewhere(p placement) bool {
	for other := range c.actual {
		if other.volume == p.volume && other.node != p.node {
			return true
		}
	}
	return false
}

func allowsMultiAttach(plugin Plugin, volume *corev1.PersistentVolume) bool {
	modes := volume.Spec.AccessModes
	return plugin.AllowsMultiAttach() || slices.Contains(modes, corev1.ReadWriteMany) || slices.Contains(modes, corev1.ReadOnlyMany)
}

func (c *controller) refuse(ctx context.Context, p placement, d demand) {
	if c.refused[p] {
		return
	}
	c.refused[p] = true
	const reason = "Volume is already exclusively attached to one node and can't be attached to another"
	c.warn(ctx, d, fmt.Sprintf("Multi-Attach error for volume %q %s", d.volume.Name, reason))
	c.env.Log.Info(fmt.Sprintf("Multi-Attach error for volume %q (UniqueName: %q) from node %q %s", d.volume.Name, p.volume, p.node, reason))
}

func (c *controller) warn(ctx context.Context, d demand, message string) {
	for _, pod := range d.pods {
		c.env.Event(ctx, controllerName, pod, corev1.EventTypeWarning, "FailedAttachVolume", message)
	}
}

func describe(p placement, a *attachment) string {
	return fmt.Sprintf("for volume %q (UniqueName: %q) on node %q", a.volume.Name, p.volume, p.node)
}
