package kubernetes_test

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/kubelet"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/nodes"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/pods"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

func TestSilentNodeLosesItsPods(t *testing.T) {
	c := newCluster(t, "a", "b")
	c.Create(c.api, newDeployment(1))
	c.Advance(time.Minute)
	expect(t, "taints of a new Node", taints(c.node("a")), nil)
	first := c.pods()[0]
	c.powerOff("a")
	c.Advance(49 * time.Second)
	expect(t, "readiness", nodes.Readiness(c.node("a")), corev1.ConditionTrue)
	c.Advance(time.Second)
	expect(t, "readiness", nodes.Readiness(c.node("a")), corev1.ConditionUnknown)
	expect(t, "taints", taints(c.node("a")), []string{"node.kubernetes.io/unreachable:NoSchedule", "node.kubernetes.io/unreachable:NoExecute"})
	expect(t, "serving", c.serving(), 0)

	c.Advance(299 * time.Second)
	c.startControlPlane()
	c.Advance(0)
	expect(t, "evicted early", objects.Deleting(fresh(c, first)), false)
	c.Advance(time.Second)
	expect(t, "evicted", objects.Deleting(fresh(c, first)), true)
	c.Advance(time.Hour)
	expect(t, "placement", c.placement(), map[string]int{"a": 1, "b": 1})

	edit(c, c.node("a"), func(node *corev1.Node) {
		nodes.SetTaint(node, corev1.Taint{Key: corev1.TaintNodeOutOfService, Effect: corev1.TaintEffectNoExecute}, true)
	})
	c.Advance(20 * time.Second)
	expect(t, "placement when out of service", c.placement(), map[string]int{"b": 1})
}

func TestNodeThatReturnsKeepsItsPods(t *testing.T) {
	c := newCluster(t, "a")
	c.Create(c.api, newPod("p"))
	c.Advance(time.Minute)
	c.powerOff("a")
	c.Advance(2 * time.Minute)
	c.boot(kubelet.Config{NodeName: "a"})
	c.Advance(time.Hour)
	expect(t, "taints", taints(c.node("a")), nil)
	expect(t, "serving", c.serving(), 1)
}

func TestNodeNeverHeardFromGetsTheGracePeriod(t *testing.T) {
	c := newCluster(t)
	c.Create(c.api, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}})
	c.Advance(30 * time.Second)
	c.startControlPlane()
	c.Advance(49 * time.Second)
	expect(t, "readiness", nodes.Readiness(c.node("a")), "")
	c.Advance(time.Second)
	expect(t, "readiness", nodes.Readiness(c.node("a")), corev1.ConditionUnknown)
}

func TestDeletedNodeRegistersOnlyAtTheNextStart(t *testing.T) {
	c := newCluster(t)
	config := kubelet.Config{NodeName: "a", StaticPods: []corev1.Pod{*newPod("etcd")}}
	c.boot(config)
	c.Create(c.api, newPod("p"))
	c.Advance(time.Minute)
	c.delete(c.pod("etcd-a"))
	c.Advance(time.Minute)
	expect(t, "serving", c.serving(), 2)

	c.delete(c.node("a"))
	c.Advance(39 * time.Second)
	expect(t, "pod stays while the Node may come back", c.pod("p") != nil, true)
	c.Advance(21 * time.Second)
	expect(t, "pods", len(c.pods()), 0)
	expect(t, "Node", c.node("a"), nil)
	c.boot(config)
	c.Advance(time.Minute)
	expect(t, "mirror pod is ready", pods.Ready(c.pod("etcd-a")), true)
}

func TestPodWaitsForItsVolume(t *testing.T) {
	const device = "kubernetes.io/csi/csi.vsphere.vmware.com^disk"
	c, set := newCluster(t, "a"), newStatefulSet(1)
	size, modes := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	set.Spec.Template.Spec.InitContainers = []corev1.Container{{Name: "prepare", Image: "app:1"}}
	set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{
		ObjectMeta: metav1.ObjectMeta{Name: "data"},
		Spec:       corev1.PersistentVolumeClaimSpec{AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size}},
	}}
	c.Create(c.api, set, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pv"}, Spec: corev1.PersistentVolumeSpec{
		AccessModes: modes, Capacity: size,
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "csi.vsphere.vmware.com", VolumeHandle: "disk"}},
	}})
	c.Advance(time.Minute)
	expect(t, "obstacle", pods.Condition(c.pod("db-0"), corev1.PodScheduled).Message,
		"0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims.")

	edit(c, kube.Find[corev1.PersistentVolumeClaim](c.api, ns, "data-db-0"), func(claim *corev1.PersistentVolumeClaim) {
		claim.Spec.VolumeName, claim.Status.Phase = "pv", corev1.ClaimBound
	})
	c.Advance(time.Minute)
	expect(t, "state", c.pod("db-0").Status.InitContainerStatuses[0].State.Waiting.Reason, "PodInitializing")
	expect(t, "in use", c.node("a").Status.VolumesInUse, []corev1.UniqueVolumeName{device})
	expect(t, "early warnings", c.events("FailedMount"), 0)
	c.Advance(70 * time.Second)
	expect(t, "warnings", c.events("FailedMount"), 1)

	edit(c, c.node("a"), func(node *corev1.Node) { node.Status.VolumesAttached = []corev1.AttachedVolume{{Name: device}} })
	c.Advance(time.Second)
	expect(t, "serving", c.serving(), 1)
	edit(c, set, func(set *appsv1.StatefulSet) { set.Spec.Replicas = new(int32(0)) })
	c.Advance(10 * time.Second)
	expect(t, "in use", len(c.node("a").Status.VolumesInUse), 0)
}

func TestSchedulerConstraints(t *testing.T) {
	c := newCluster(t, "a", "b", "cordoned")
	c.boot(kubelet.Config{NodeName: "gpu", Labels: map[string]string{"gpu": "yes"}, Taints: []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}})
	edit(c, c.node("cordoned"), func(node *corev1.Node) { node.Spec.Unschedulable = true })
	c.Advance(time.Second)
	on := func(node string) corev1.NodeSelectorTerm {
		return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}}}
	}
	gpu := map[string]string{"gpu": "yes"}
	apart := &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: selector("p"), TopologyKey: corev1.LabelHostname}},
	}}
	// Each pod stays, and weighs on those after it.
	for _, test := range []struct {
		name string
		spec corev1.PodSpec
		want string
	}{
		{"first-by-name", corev1.PodSpec{}, "a"},
		{"preferred", corev1.PodSpec{Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 1, Preference: on("a")}},
		}}}, "a"},
		{"emptiest", corev1.PodSpec{}, "b"},
		{"required", corev1.PodSpec{Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{on("a")}},
		}}}, "a"},
		{"intolerant", corev1.PodSpec{NodeSelector: gpu}, ""},
		{"tolerant", corev1.PodSpec{NodeSelector: gpu, Tolerations: []corev1.Toleration{{Key: "gpu"}}}, "gpu"},
		{"apart", corev1.PodSpec{Affinity: apart}, ""},
	} {
		pod := &corev1.Pod{ObjectMeta: named(test.name), Spec: test.spec}
		pod.Labels, pod.Spec.Containers = template("p").Labels, template("p").Spec.Containers
		c.Create(c.api, pod)
		c.Advance(5 * time.Second)
		expect(t, "node of "+test.name, fresh(c, pod).Spec.NodeName, test.want)
	}
	expect(t, "taints", taints(c.node("cordoned")), []string{"node.kubernetes.io/unschedulable:NoSchedule"})
	edit(c, c.node("cordoned"), func(node *corev1.Node) { node.Spec.Unschedulable = false })
	c.Advance(time.Second)
	expect(t, "node after the uncordon", c.pod("apart").Spec.NodeName, "cordoned")
}
