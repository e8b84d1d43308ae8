package sim

import (
	"fmt"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinedeployment/mdutil"

	"github.com/vrepro/vrepro/internal/sim/kube"
)

// exceededSurge looks only after a controller has raised a MachineSet, and while a breach lasts. A MachineDeployment
// that is scaled down is above its limit for a while, and that is nobody's fault.
func (w *World) exceededSurge(events []Event) string {
	lasting := slices.ContainsFunc(w.invariants.violations, func(v Violation) bool { return v.Invariant == MaxSurge && v.Lasting })
	if !lasting && !slices.ContainsFunc(events, raisesMachineSet) {
		return ""
	}
	c := w.bed.Management.Client()
	sets := kube.List[clusterv1.MachineSet](c)
	for _, pool := range kube.List[clusterv1.MachineDeployment](c) {
		wanted, limit := 0, int(ptr.Deref(pool.Spec.Replicas, 0)+mdutil.MaxSurge(*pool))
		for _, set := range sets {
			if metav1.IsControlledBy(set, pool) && set.DeletionTimestamp == nil {
				// A controller that has yet to see a smaller size is held to the one that it knew.
				known, _ := strconv.Atoi(set.Annotations[clusterv1.MaxReplicasAnnotation])
				wanted, limit = wanted+int(ptr.Deref(set.Spec.Replicas, 0)), max(limit, known)
			}
		}
		if wanted > limit {
			return fmt.Sprintf("the MachineSets of %s ask for %d Machines, and its replicas and maxSurge allow %d", pool.Name, wanted, limit)
		}
	}
	return ""
}

func raisesMachineSet(e Event) bool {
	if e.Kind != "MachineSet" || e.Actor == Operator {
		return false
	}
	before, _, _ := unstructured.NestedInt64(e.Before, "spec", "replicas")
	after, _, _ := unstructured.NestedInt64(e.After, "spec", "replicas")
	return after > before
}
