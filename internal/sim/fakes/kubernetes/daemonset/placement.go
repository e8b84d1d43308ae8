package daemonset

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/nodes"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/pods"
)

// placement is a DaemonSet's presence on one Node.
type placement struct {
	node string
	// A Node with a NoSchedule taint may be allowed to keep its pod, though a new one is not wanted.
	wanted, allowed bool
	pods            []*corev1.Pod
	// daemon is the one of the pods that stays.
	daemon *corev1.Pod
}

func (p *pass) place(owned []*corev1.Pod) (placements []*placement) {
	probe, byNode := p.probe(), map[string][]*corev1.Pod{}
	for _, pod := range owned {
		byNode[pod.Spec.NodeName] = append(byNode[pod.Spec.NodeName], pod)
	}
	for node := range objects.Each[corev1.Node](p.Client) {
		at := placeOn(node, probe)
		at.pods = byNode[node.Name]
		placements = append(placements, at)
	}
	return placements
}

// probe is a pod such as the DaemonSet would create.
func (p *pass) probe() *corev1.Pod {
	probe := &corev1.Pod{Spec: *p.set.Spec.Template.Spec.DeepCopy()}
	addTolerations(&probe.Spec)
	return probe
}

func placeOn(node *corev1.Node, probe *corev1.Pod) *placement {
	// As upstream, a term that cannot be parsed matches nothing.
	matches, _ := nodeaffinity.GetRequiredNodeAffinity(probe).Match(node)
	matches = matches && (probe.Spec.NodeName == "" || probe.Spec.NodeName == node.Name)
	allowed := matches && nodes.Untolerated(node, probe, corev1.TaintEffectNoExecute) == nil
	return &placement{node: node.Name, allowed: allowed, wanted: allowed && nodes.Untolerated(node, probe, corev1.TaintEffectNoSchedule) == nil}
}

func (p *pass) newPod(node string) *corev1.Pod {
	pod := pods.FromTemplate(p.Env, p.set, &p.set.Spec.Template)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, hashLabel, p.hash)
	pod.Spec.NodeName = node
	addTolerations(&pod.Spec)
	return pod
}

func addTolerations(spec *corev1.PodSpec) {
	tolerate := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			toleration := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect}
			others := slices.DeleteFunc(spec.Tolerations, func(other corev1.Toleration) bool { return other.MatchToleration(&toleration) })
			spec.Tolerations = append(others, toleration)
		}
	}
	tolerate(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	tolerate(corev1.TaintEffectNoSchedule,
		corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if spec.HostNetwork {
		tolerate(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
}
