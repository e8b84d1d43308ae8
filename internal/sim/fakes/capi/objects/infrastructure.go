package objects

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/fixtures/api/capv"
	"github.com/vrepro/vrepro/fixtures/api/capvsupervisor"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/status"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

// Infrastructure is a provider's cluster or machine, of any kind, as the v1beta1 contract shows it.
type Infrastructure struct {
	// Object is a copy of the whole.
	Object client.Object `json:"-"`
	Spec   struct {
		ProviderID           string                `json:"providerID"`
		ControlPlaneEndpoint clusterv1.APIEndpoint `json:"controlPlaneEndpoint"`
	} `json:"spec"`
	Status struct {
		Ready      bool                       `json:"ready"`
		Addresses  clusterv1.MachineAddresses `json:"addresses"`
		Conditions clusterv1.Conditions       `json:"conditions"`
		// FailureReason and FailureMessage report a terminal failure.
		FailureReason  string `json:"failureReason"`
		FailureMessage string `json:"failureMessage"`
	} `json:"status"`
}

// InfrastructureKinds returns the kind of that name in each of CAPV's groups.
func InfrastructureKinds(kind string) []schema.GroupKind {
	return []schema.GroupKind{{Group: capv.GroupVersion.Group, Kind: kind}, {Group: capvsupervisor.GroupVersion.Group, Kind: kind}}
}

// FindInfrastructure returns nil if the object does not exist.
func FindInfrastructure(c *kube.Client, namespace string, reference clusterv1.ContractVersionedObjectReference) (*Infrastructure, error) {
	r := find(c, namespace, reference)
	if r == nil {
		return nil, nil
	}
	found := &Infrastructure{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(r.Fields, found); err != nil {
		return nil, fmt.Errorf("%s %s breaks the provider contract: %w", reference.Kind, reference.Name, err)
	}
	found.Object = r.Object.DeepCopyObject().(client.Object)
	return found, nil
}

func find(c *kube.Client, namespace string, reference clusterv1.ContractVersionedObjectReference) *kube.Record {
	return c.Mirror().Record(reference.GroupKind(), client.ObjectKey{Namespace: namespace, Name: reference.Name})
}

// Report mirrors the object's Ready condition into its owner's InfrastructureReady conditions. i is nil if the
// object does not exist.
func (i *Infrastructure) Report(owner status.Writer, kind string, provisioned bool) {
	const target, legacyTarget = clusterv1.InfrastructureReadyCondition, clusterv1.InfrastructureReadyV1Beta1Condition
	if i == nil {
		ReportMissing(owner, target, kind, provisioned)
		if provisioned {
			owner.LegacyFalse(legacyTarget, clusterv1.DeletedV1Beta1Reason, clusterv1.ConditionSeverityInfo, "")
		}
		return
	}
	var ready *clusterv1.Condition
	if n := slices.IndexFunc(i.Status.Conditions, func(c clusterv1.Condition) bool { return c.Type == clusterv1.ReadyV1Beta1Condition }); n >= 0 {
		ready = &i.Status.Conditions[n]
	}
	owner.LegacyMirror(legacyTarget, ready, provisioned, clusterv1.WaitingForInfrastructureFallbackV1Beta1Reason)
	switch {
	case ready != nil && ready.Status != corev1.ConditionTrue:
		owner.Set(target, metav1.ConditionStatus(ready.Status), cmp.Or(ready.Reason, conditions.NoReasonReported), ready.Message)
	case ready != nil || provisioned:
		owner.True(target, clusterv1.ReadyReason)
	default:
		owner.False(target, clusterv1.NotReadyReason, kind+" status.initialization.provisioned is false")
	}
}

// ReportMissing sets the condition that would mirror an object, had it existed.
func ReportMissing(owner status.Writer, conditionType, kind string, existed bool) {
	if existed {
		owner.False(conditionType, clusterv1.ObjectDeletedReason, kind+" has been deleted")
	} else {
		owner.False(conditionType, clusterv1.ObjectDoesNotExistReason, kind+" does not exist")
	}
}

// Failure returns a Machine's terminal failure, if it has one and the release still acts on those.
func Failure(env *component.Env, machine *clusterv1.Machine) string {
	if env.Chooses("terminal-failure", "ignore") || machine.Status.Deprecated == nil || machine.Status.Deprecated.V1Beta1 == nil {
		return ""
	}
	old := machine.Status.Deprecated.V1Beta1
	if old.FailureReason != nil {
		return "FailureReason: " + string(*old.FailureReason)
	}
	if old.FailureMessage != nil {
		return "FailureMessage: " + *old.FailureMessage
	}
	return ""
}
