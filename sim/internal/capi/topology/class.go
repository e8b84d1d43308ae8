package topology

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/sim/internal/component"
)

// classReconciler publishes a class's variables in its status, where the Cluster webhook looks for them.
type classReconciler struct{ env *component.Env }

func (r classReconciler) reconcile(_ context.Context, class *clusterv1.ClusterClass) (reconcile.Result, error) {
	if metav1.HasAnnotation(class.ObjectMeta, clusterv1.PausedAnnotation) {
		return reconcile.Result{}, nil
	}
	class.Status.Variables = nil
	for _, variable := range class.Spec.Variables {
		class.Status.Variables = append(class.Status.Variables, clusterv1.ClusterClassStatusVariable{
			Name:                variable.Name,
			DefinitionsConflict: new(false),
			Definitions: []clusterv1.ClusterClassStatusVariableDefinition{{
				From: clusterv1.VariableDefinitionFromInline, Required: variable.Required, Schema: variable.Schema,
			}},
		})
	}
	slices.SortFunc(class.Status.Variables, func(a, b clusterv1.ClusterClassStatusVariable) int { return strings.Compare(a.Name, b.Name) })
	class.Status.ObservedGeneration = class.Generation
	r.env.SetCondition(&class.Status.Conditions, metav1.Condition{
		Type: clusterv1.ClusterClassVariablesReadyCondition, Status: metav1.ConditionTrue,
		Reason: clusterv1.ClusterClassVariablesReadyReason, ObservedGeneration: class.Generation,
	})
	return reconcile.Result{}, nil
}
