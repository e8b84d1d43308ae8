package capv

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "github.com/vrepro/vrepro/fixtures/api/capv"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

type vmReconciler struct {
	env         *component.Env
	sessions    *sessionCache
	datacenters datacenters
	controller  *component.Controller
}

// vmPass is one reconcile of one VSphereVM.
type vmPass struct {
	env       *component.Env
	log       logr.Logger
	vm        *infrav1.VSphereVM
	inventory lookup
	// requeue stands in for the vCenter events that upstream waits for.
	requeue time.Duration
	// again asks for another pass once this one is saved.
	again bool
}

func startVMs(env *component.Env, sessions *sessionCache) {
	r := &vmReconciler{env: env, sessions: sessions, datacenters: datacenters{}}
	c := newController(env, "vspherevm", component.Yielding(env.Client, r.reconcile)).Resync(&infrav1.VSphereVM{}, resyncPeriod)
	r.controller = c
	component.WatchChanges(c, vmChanged, component.Itself)
	component.WatchChanges(c, pauseChanged, func(cluster *clusterv1.Cluster) []client.ObjectKey {
		return component.Keys(members[infrav1.VSphereVM](env, cluster.Namespace, cluster.Name))
	})
	component.WatchChanges(c, func(before, after *ipamv1.IPAddressClaim) bool {
		return before.Status.AddressRef != after.Status.AddressRef
	}, func(claim *ipamv1.IPAddressClaim) []client.ObjectKey { return component.Owners("VSphereVM")(claim) })
}

func vmChanged(before, after *infrav1.VSphereVM) bool {
	ownWrite := before.Spec.BiosUUID == "" && after.Spec.BiosUUID != ""
	return !ownWrite && component.IntentChanged(before, after) ||
		!slices.Equal(before.Finalizers, after.Finalizers) || hasFailed(before) && !hasFailed(after)
}

func hasFailed(vm *infrav1.VSphereVM) bool {
	return vm.Status.FailureReason != nil || vm.Status.FailureMessage != nil
}

func (r *vmReconciler) reconcile(ctx context.Context, vm *infrav1.VSphereVM) (reconcile.Result, error) {
	if !r.prepare(vm) {
		return reconcile.Result{}, nil
	}
	// As upstream, a failure to get a session leaves no trace in the object.
	session, err := r.sessions.forVM(ctx, vm)
	if err != nil {
		return reconcile.Result{}, err
	}
	p := &vmPass{env: r.env, vm: vm, log: controllerLog(r.env, "vspherevm", vm)}
	if p.inventory, err = r.datacenters.open(ctx, session.Client(), vm.Spec.Datacenter); err != nil {
		stage := worded(r.env, "unable to find datacenter", "failed to create vCenter session: failed to find datacenter")
		return reconcile.Result{}, fmt.Errorf("%s %q: %w", stage, vm.Spec.Datacenter, err)
	}
	switch {
	case kube.Find[infrav1.VSphereMachine](r.env.Client, vm.Namespace, ownerName(vm, "VSphereMachine")) == nil:
		p.log.Info(p.words("Owner VSphereMachine not found, won't reconcile", "Waiting for VSphereMachine controller to set OwnerRef on VSphereVM"))
		return reconcile.Result{}, nil
	case skipsPaused(r.env, labelledCluster(r.env, vm), vm):
		return reconcile.Result{}, nil
	case vm.DeletionTimestamp == nil && controllerutil.AddFinalizer(vm, infrav1.VMFinalizer) && !r.env.Chooses("finalizer-added", "after-clone"):
		// The finalizer is saved before there is a VM to leave behind.
		return reconcile.Result{}, nil
	}
	mark(r.env, vm, satisfied(), infrav1.VCenterAvailableCondition)
	if err := p.run(ctx); err != nil {
		return reconcile.Result{}, err
	}
	if p.again {
		r.controller.Again(vm)
	}
	return reconcile.Result{RequeueAfter: p.requeue}, nil
}

// prepare writes what is saved before a session is taken, and reports whether the reconcile may go on.
func (r *vmReconciler) prepare(vm *infrav1.VSphereVM) bool {
	before, stops := vm.DeepCopy(), false
	if !r.env.Before(releaseV1Beta2) {
		condition := metav1.Condition{Type: clusterv1.PausedCondition, Status: metav1.ConditionFalse, Reason: clusterv1.NotPausedReason}
		if stops = skipsPaused(r.env, labelledCluster(r.env, vm), vm); stops {
			condition.Status, condition.Reason = metav1.ConditionTrue, clusterv1.PausedReason
		}
		markV1Beta2(r.env, vm, condition)
	}
	if vm.DeletionTimestamp == nil && r.env.Chooses("finalizer-added", "before-session") {
		controllerutil.AddFinalizer(vm, infrav1.VMFinalizer)
	}
	changed := !equality.Semantic.DeepEqual(before, vm)
	if changed {
		r.controller.Again(vm)
	}
	return !changed && !stops
}

func (p *vmPass) run(ctx context.Context) error {
	switch {
	case p.vm.DeletionTimestamp != nil:
		return p.delete(ctx)
	case hasFailed(p.vm):
		p.log.Info("VM is failed, won't reconcile")
		return nil
	case awaitsStaticAddress(p.vm):
		p.mark(waiting(infrav1.WaitingForStaticIPAllocationReason))
		p.log.Info(p.words("vm is waiting for static ip to be available", "VM is waiting for static ip to be available"))
		return nil
	}
	if err := p.claimAddresses(ctx); err != nil {
		return err
	}
	if err := p.provision(ctx); err != nil {
		return fmt.Errorf("failed to reconcile VM: %w", err)
	}
	return nil
}

func (p *vmPass) mark(state clusterv1beta1.Condition) {
	markProvisioned(p.env, p.vm, state)
	if !p.env.Before(releaseV1Beta2) {
		markV1Beta2(p.env, p.vm, provisionedV1Beta2(state))
	}
}

func (p *vmPass) warn(reason string, err error) {
	p.mark(failed(reason, clusterv1beta1.ConditionSeverityWarning, err))
}

// judge carries out an errorDecision, and returns what is left of the error.
func (p *vmPass) judge(decision string, err error) error {
	switch {
	case p.env.Chooses(decision, "swallow"):
		return nil
	case p.env.Chooses(decision, "terminal"):
		p.fail(component.ErrorText(err))
	}
	return err
}

// fail is terminal.
func (p *vmPass) fail(message string) {
	reason := "CreateError"
	if p.vm.Spec.BiosUUID != "" {
		reason = "UpdateError"
	}
	p.vm.Status.FailureReason, p.vm.Status.FailureMessage = &reason, &message
}
