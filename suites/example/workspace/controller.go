package workspace

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const ownerIndex = ".metadata.controller"

// Reconciler gives each Workspace its ConfigMap.
type Reconciler struct {
	client.Client
	Recorder events.EventRecorder
	Clock    clock.PassiveClock
	// FixedNames is the fix. With a generated name, nothing stops a second ConfigMap while the cache lacks the first.
	FixedNames bool
}

// SetupWithManager is as kubebuilder's tutorial has it.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	err := mgr.GetFieldIndexer().IndexField(context.Background(), &corev1.ConfigMap{}, ownerIndex, func(o client.Object) []string {
		if owner := metav1.GetControllerOf(o); owner != nil && owner.Kind == "Workspace" {
			return []string{owner.Name}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).For(&Workspace{}).Owns(&corev1.ConfigMap{}).Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var workspace Workspace
	if err := r.Get(ctx, request.NamespacedName, &workspace); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	left := workspace.Spec.Lifetime.Duration - r.Clock.Since(workspace.CreationTimestamp.Time)
	if left <= 0 {
		return ctrl.Result{}, client.IgnoreNotFound(r.Delete(ctx, &workspace))
	}
	if err := r.ensureConfigMap(ctx, &workspace); err != nil {
		return ctrl.Result{}, err
	}
	if meta.SetStatusCondition(&workspace.Status.Conditions, metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Created"}) {
		workspace.Status.Phase = "Ready"
		if err := r.Status().Update(ctx, &workspace); err != nil {
			return ctrl.Result{}, err
		}
	}
	return ctrl.Result{RequeueAfter: left}, nil
}

func (r *Reconciler) ensureConfigMap(ctx context.Context, workspace *Workspace) error {
	var owned corev1.ConfigMapList
	err := r.List(ctx, &owned, client.InNamespace(workspace.Namespace), client.MatchingFields{ownerIndex: workspace.Name})
	if err != nil || len(owned.Items) > 0 {
		return err
	}
	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: workspace.Namespace, GenerateName: workspace.Name + "-"}}
	if r.FixedNames {
		settings.Name = workspace.Name + "-settings"
	}
	if err := ctrl.SetControllerReference(workspace, settings, r.Scheme()); err != nil {
		return err
	}
	if err := r.Create(ctx, settings); err != nil {
		return client.IgnoreAlreadyExists(err)
	}
	r.Recorder.Eventf(workspace, settings, corev1.EventTypeNormal, "Created", "Create", "Created the ConfigMap %s", settings.Name)
	return nil
}
