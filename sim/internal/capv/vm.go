package capv

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "github.com/vrepro/vrepro/fixtures/api/capv"
	"github.com/vrepro/vrepro/sim/internal/component"
	"github.com/vrepro/vrepro/sim/internal/vsphere"
)

const (
	cloneDuration = 30 * time.Second
	addressPoll   = 15 * time.Second
)

type vmReconciler struct {
	env      *component.Env
	sessions *sessionCache
}

func startVMs(env *component.Env, sessions *sessionCache) {
	r := vmReconciler{env: env, sessions: sessions}
	c := newController(env, "vspherevm", component.Yielding(env.Client, r.reconcile)).Resync(&infrav1.VSphereVM{}, resyncPeriod)
	component.WatchChanges(c, func(before, after *infrav1.VSphereVM) bool {
		ownWrite := before.Spec.BiosUUID == "" && after.Spec.BiosUUID != ""
		return !ownWrite && component.IntentChanged(before, after)
	}, component.Itself)
	component.WatchChanges(c, pauseChanged, func(cluster *clusterv1.Cluster) []client.ObjectKey {
		return component.Keys(members[infrav1.VSphereVM](env, cluster.Namespace, cluster.Name))
	})
}

func (r vmReconciler) reconcile(ctx context.Context, vm *infrav1.VSphereVM) (reconcile.Result, error) {
	// As upstream, the session comes before all else, and a failure to get one leaves no trace in the object.
	session, err := r.sessions.forVM(ctx, vm)
	if err != nil || paused(labelledCluster(r.env, vm), vm) {
		return reconcile.Result{}, err
	}
	if vm.DeletionTimestamp != nil {
		return reconcile.Result{}, r.destroy(ctx, session, vm)
	}
	if vm.Status.FailureReason != nil {
		return reconcile.Result{}, nil
	}
	controllerutil.AddFinalizer(vm, infrav1.VMFinalizer)
	if _, begun := findCondition(vm, infrav1.VMProvisionedCondition); !begun && vm.Spec.BiosUUID == "" {
		markProvisioned(r.env, vm, waiting(infrav1.CloningReason))
	}
	mark(r.env, vm, satisfied(), infrav1.VCenterAvailableCondition)
	if left := r.cloneTimeLeft(vm); left > 0 {
		return reconcile.Result{RequeueAfter: left}, nil
	}
	return r.provision(ctx, session, vm)
}

func (r vmReconciler) cloneTimeLeft(vm *infrav1.VSphereVM) time.Duration {
	if provisioned, _ := findCondition(vm, infrav1.VMProvisionedCondition); provisioned.Reason == infrav1.CloningReason {
		return cloneDuration - r.env.Since(provisioned.LastTransitionTime.Time)
	}
	return 0
}

func (r vmReconciler) provision(ctx context.Context, session *cachedSession, vm *infrav1.VSphereVM) (reconcile.Result, error) {
	actual, err := session.FindVM(ctx, biosUUID(vm))
	if vsphere.IsNotFound(err) {
		if vm.Spec.BiosUUID != "" {
			vm.Status.FailureReason = new("UpdateError")
			vm.Status.FailureMessage = new(fmt.Sprintf("Unable to find VM by BIOS UUID %s. The vm was removed from infra", vm.Spec.BiosUUID))
			return reconcile.Result{}, err
		}
		if actual, err = r.clone(ctx, session, vm); err != nil {
			markProvisioned(r.env, vm, failed(infrav1.CloningFailedReason, clusterv1beta1.ConditionSeverityWarning, err))
		}
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	vm.Spec.BiosUUID = actual.UUID
	return r.boot(ctx, session, vm, actual)
}

func (r vmReconciler) clone(ctx context.Context, session *cachedSession, vm *infrav1.VSphereVM) (vsphere.VM, error) {
	// All templates are in one folder, so an inventory path comes down to its last element.
	template := path.Base(vm.Spec.Template)
	guestInfo := map[string]string{component.ImageKey: template}
	if ref := vm.Spec.BootstrapRef; ref != nil {
		var secret corev1.Secret
		if err := r.env.Client.Get(ctx, client.ObjectKey{Namespace: cmp.Or(ref.Namespace, vm.Namespace), Name: ref.Name}, &secret); err != nil {
			return vsphere.VM{}, fmt.Errorf("failed to retrieve bootstrap data secret: %w", err)
		}
		data, ok := secret.Data["value"]
		if !ok {
			return vsphere.VM{}, fmt.Errorf("the bootstrap data secret %s has no key \"value\"", ref.Name)
		}
		guestInfo[component.UserDataKey] = base64.StdEncoding.EncodeToString(data)
	}
	return session.Clone(ctx, template, vsphere.VMSpec{
		Name: vm.Name, UUID: biosUUID(vm), InstanceUUID: component.StableUUID("instance", vm.Namespace, vm.Name), GuestInfo: guestInfo,
	})
}

// boot powers the VM on, also if someone has powered it off, and waits for an address.
func (r vmReconciler) boot(ctx context.Context, session *cachedSession, vm *infrav1.VSphereVM, actual vsphere.VM) (reconcile.Result, error) {
	if !actual.PoweredOn {
		if err := session.PowerOn(ctx, actual); err != nil {
			markProvisioned(r.env, vm, failed(infrav1.PoweringOnFailedReason, clusterv1beta1.ConditionSeverityWarning, err))
			return reconcile.Result{}, err
		}
		markProvisioned(r.env, vm, waiting(infrav1.PoweringOnReason))
		return reconcile.Result{RequeueAfter: addressPoll}, nil
	}
	if actual.Address == "" {
		markProvisioned(r.env, vm, waiting(infrav1.WaitingForIPAllocationReason))
		return reconcile.Result{RequeueAfter: addressPoll}, nil
	}
	vm.Status.Ready, vm.Status.Addresses = true, []string{actual.Address}
	markProvisioned(r.env, vm, satisfied())
	return reconcile.Result{}, nil
}

func (r vmReconciler) destroy(ctx context.Context, session *cachedSession, vm *infrav1.VSphereVM) error {
	actual, err := session.FindVM(ctx, biosUUID(vm))
	if err == nil && actual.PoweredOn {
		err = session.PowerOff(ctx, actual)
	}
	if err == nil {
		err = session.Destroy(ctx, actual)
	}
	if err != nil && !vsphere.IsNotFound(err) {
		markProvisioned(r.env, vm, failed(clusterv1beta1.DeletionFailedReason, clusterv1beta1.ConditionSeverityWarning, err))
		return err
	}
	controllerutil.RemoveFinalizer(vm, infrav1.VMFinalizer)
	return nil
}

// biosUUID is known before the clone, so that a clone whose reply was lost is found again.
func biosUUID(vm *infrav1.VSphereVM) string {
	return cmp.Or(vm.Spec.BiosUUID, component.StableUUID("bios", vm.Namespace, vm.Name))
}
