package trial

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

// symptom is one thing that is wrong, in words and as CEL. Neither has a generated name.
type symptom struct {
	// depth is lower for a symptom that tends to cause the others.
	depth        int
	words, claim string
}

// stuckSymptom picks the deepest symptom, so that one cause gives few signatures.
func stuckSymptom(world *sim.World) (symptom, error) {
	management, err := world.Client(sim.Management)
	if err != nil {
		return symptom{}, err
	}
	workload, err := world.Client(sim.Workload)
	if err != nil {
		return symptom{}, err
	}
	all := slices.Concat(machineSymptoms(management.(*kube.Client)), workloadSymptoms(workload.(*kube.Client)))
	for _, cluster := range kube.List[clusterv1.Cluster](management.(*kube.Client)) {
		// Its workloads go wrong with it, and say nothing.
		if deleting := meta.FindStatusCondition(cluster.Status.Conditions, clusterv1.ClusterDeletingCondition); cluster.DeletionTimestamp != nil {
			words := fmt.Sprintf("the Cluster stays Deleting (%s)", ptr.Deref(deleting, metav1.Condition{}).Reason)
			all = append(all, symptom{1, words, "clusters.exists(c, c.deleting())"})
		}
	}
	all = append(all, symptom{depth: 9, words: "the world stays short of its desired state"})
	return slices.MinFunc(all, func(a, b symptom) int {
		return strings.Compare(fmt.Sprint(a.depth, a.words), fmt.Sprint(b.depth, b.words))
	}), nil
}

func machineSymptoms(c *kube.Client) (symptoms []symptom) {
	for _, machine := range kube.List[clusterv1.Machine](c) {
		phase := machine.Status.Phase
		if deleting := meta.FindStatusCondition(machine.Status.Conditions, clusterv1.MachineDeletingCondition); machine.DeletionTimestamp != nil && deleting != nil {
			symptoms = append(symptoms, symptom{0, fmt.Sprintf("a Machine stays Deleting (%s)", deleting.Reason),
				fmt.Sprintf("machines.exists(m, m.deleting() && m.condition('Deleting').reason == '%s')", deleting.Reason)})
		} else if phase != string(clusterv1.MachinePhaseRunning) && phase != "" {
			symptoms = append(symptoms, symptom{1, "a Machine stays " + phase, fmt.Sprintf("machines.exists(m, m.status.?phase.orValue('') == '%s')", phase)})
		}
	}
	return symptoms
}

func workloadSymptoms(c *kube.Client) (symptoms []symptom) {
	for _, node := range kube.List[corev1.Node](c) {
		if !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}) {
			symptoms = append(symptoms, symptom{2, "a Node is not Ready", "workload.nodes.exists(n, n.condition('Ready').status != 'True')"})
		}
		if node.Spec.Unschedulable {
			symptoms = append(symptoms, symptom{3, "a Node stays cordoned", "workload.nodes.exists(n, n.spec.?unschedulable.orValue(false))"})
		}
	}
	for _, pod := range kube.List[corev1.Pod](c) {
		if pod.DeletionTimestamp != nil {
			symptoms = append(symptoms, symptom{4, "a pod stays Terminating", "workload.pods.exists(p, p.deleting())"})
		} else if phase := pod.Status.Phase; phase != corev1.PodRunning {
			symptoms = append(symptoms, symptom{5, fmt.Sprint("a pod stays ", phase), fmt.Sprintf("workload.pods.exists(p, p.status.phase == '%s')", phase)})
		}
	}
	return symptoms
}

// complainers names the components that still log errors, which tells apart causes that have one symptom.
func complainers(world *sim.World) string {
	names := map[string]bool{}
	for _, line := range slices.Backward(world.Logs()) {
		if world.Now().Sub(line.At) > 2*backOff {
			break
		}
		if line.Error {
			names[line.Component] = true
		}
	}
	if len(names) == 0 {
		return ", with no error logged"
	}
	return ", with errors from " + strings.Join(slices.Sorted(maps.Keys(names)), " and ")
}

// restlessSymptom says what has been changing in a world that had reached its desired state.
func restlessSymptom(world *sim.World, since time.Time) string {
	var last string
	for _, event := range world.Timeline() {
		if !event.At.After(since) || event.Kind == "Event" {
			continue
		}
		switch {
		case event.Verb == "create" && event.Kind == "Machine":
			return "Machines keep being replaced"
		case event.Verb == "task":
			last = fmt.Sprintf("%s goes on starting %s", event.Actor, event.Kind)
		case event.Before != nil || event.After != nil:
			last = fmt.Sprintf("%s goes on writing a %s", event.Actor, event.Kind)
		}
	}
	return last
}
