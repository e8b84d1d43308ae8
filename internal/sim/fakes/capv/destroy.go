package capv

import (
	"context"
	"fmt"

	"github.com/vmware/govmomi/vim25/types"
	corev1 "k8s.io/api/core/v1"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/vrepro/vrepro/fixtures/api/capv"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

// delete pays no heed to a terminal failure.
func (p *vmPass) delete(ctx context.Context) error {
	if p.env.Before(releaseNewWording) {
		p.log.Info("Handling deleted VSphereVM")
	}
	stored := p.vm.Status.DeepCopy()
	if p.env.Chooses("finalizer-removed", "first") {
		released := p.vm.DeepCopy()
		controllerutil.RemoveFinalizer(released, infrav1.VMFinalizer)
		if err := p.env.Client.SaveSince(ctx, p.vm, released); err != nil {
			return err
		}
	}
	before, _ := findCondition(p.vm, infrav1.VMProvisionedCondition)
	if before.Reason == infrav1.CloningReason && p.env.Chooses("delete-during-clone", "ignore") {
		p.vm.Status.TaskRef = ""
	}
	p.mark(waiting(infrav1.DeletingReason))
	gone, err := p.destroy(ctx, before.Reason == infrav1.DeletingReason || stored.TaskRef != "")
	if err != nil {
		p.warn(clusterv1beta1.DeletionFailedReason, err)
		return fmt.Errorf("failed to destroy VM: %w", err)
	}
	if !gone {
		return nil
	}
	if err := p.deleteNode(ctx); err != nil {
		return err
	}
	if err := p.releaseClaims(ctx); err != nil {
		return err
	}
	// The status of an object that is about to go is not worth a write.
	p.vm.Status = *stored
	controllerutil.RemoveFinalizer(p.vm, infrav1.VMFinalizer)
	return nil
}

// destroy is told whether an earlier reconcile has begun the deletion.
func (p *vmPass) destroy(ctx context.Context, begun bool) (gone bool, err error) {
	if p.awaitsTask(ctx) {
		return false, nil
	}
	actual, err := p.findVM(ctx)
	switch {
	case err != nil:
		return p.judgeLookup(err)
	case actual == nil && !begun && p.env.Chooses("delete-missing-vm", "retry"):
		return false, fmt.Errorf("vm %s not found", p)
	case actual == nil:
		return true, nil
	}
	if actual.power == types.VirtualMachinePowerStatePoweredOn {
		task, err := actual.PowerOff(ctx)
		if err != nil {
			return p.judgeRefusal(err)
		}
		p.log.Info(p.words("wait for VM to be powered off", "Wait for VM to be powered off"))
		if !p.finishes(ctx, task) {
			return false, nil
		}
	}
	p.log.Info(p.words("destroying vm", "Destroying vm"))
	task, err := actual.Destroy(ctx)
	if err != nil {
		return p.judgeRefusal(err)
	}
	p.log.Info(p.words("wait for VM to be destroyed", "Wait for VM to be destroyed"))
	if early := p.env.Chooses("finalizer-removed", "once-asked"); early || !p.finishes(ctx, task) {
		return early, nil
	}
	// A task that could not be read may have failed.
	left, err := p.locateVM(ctx)
	if err != nil {
		return p.judgeLookup(err)
	}
	if left != nil {
		p.requeue = taskPoll
	}
	return left == nil, nil
}

func (p *vmPass) judgeLookup(err error) (gone bool, left error) {
	if p.env.Chooses("delete-lookup-error", "gone") || isMissing(err) && !p.env.Chooses("delete-lookup-error", "retry") {
		return true, nil
	}
	return false, err
}

func (p *vmPass) judgeRefusal(err error) (gone bool, left error) {
	if p.env.Chooses("destroy-error", "retry") {
		return false, err
	}
	return p.env.Chooses("destroy-error", "gone"), nil
}

// deleteNode covers a Node that Cluster API never linked to its Machine.
func (p *vmPass) deleteNode(ctx context.Context) error {
	cluster := labelledCluster(p.env, p.vm)
	if cluster == nil || p.env.Chooses("delete-node", "skip") {
		return nil
	}
	workload := p.env.Workload(client.ObjectKeyFromObject(cluster))
	if workload == nil {
		return nil
	}
	c := p.env.ClientFor(workload)
	node := kube.Find[corev1.Node](c, "", p.vm.Name)
	if node == nil {
		return nil
	}
	err := client.IgnoreNotFound(c.Delete(ctx, node))
	if err != nil && p.env.Chooses("delete-node", "try-once") {
		p.log.Error(err, p.words("unable to delete node", "Failed to delete Node (best-effort)"))
		return nil
	}
	return err
}
