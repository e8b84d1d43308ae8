package diagnose

import (
	"maps"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// Versions sets an incident's known versions beside those in the evidence. No verdict depends on them:
// vendors backport fixes, and defects come back.
type Versions struct {
	Affected, Fixed string
	Seen            []string
}

// VersionsOf returns a function that gives the incident's Versions for one cluster.
func VersionsOf(s *snapshot.Snapshot, incident string) func(cluster string) Versions {
	m := &s.Management
	var known Versions
	inCluster := func(string) []string { return nil }
	switch incident {
	case VCenterDisconnectName:
		known = Versions{
			Affected: "CAPV v1.5.2 to v1.5.5, v1.6.0, v1.6.1 and v1.7.0 (TKG 1.x, 2.1.0 and 2.2.0); " +
				"again in v1.7.5, v1.7.6, v1.8.5 to v1.8.9, v1.9.0 to v1.9.3, and v1.10.0 with keep-alive on",
			Fixed: "CAPV v1.5.6, v1.6.2, v1.7.1 and v1.8.0; the regression in v1.7.7, v1.8.10, v1.9.4 and v1.10.1; v1.11 has no keep-alive",
			Seen:  imageVersions(m, snapshot.CAPV, "CAPV"),
		}
	case ImageDeletionName:
		known = Versions{
			Affected: "vSphere with Tanzu 7.0, and vm-operator up to vSphere 8.0 U1",
			Fixed:    "vm-operator v1.8.1, vSphere 8.0 U2",
			Seen:     imageVersions(m, snapshot.VMOperator, "vm-operator"),
		}
	case LabelReorderName:
		known = Versions{
			Affected: "vSphere 7.0 and 8.0 with Tanzu",
			Fixed:    "vCenter 8.0 U1c, once the Supervisor is upgraded too",
			Seen:     slices.Concat(imageVersions(m, snapshot.TKG, "TKG controller"), imageVersions(m, snapshot.CAPI, "Cluster API")),
		}
	case DualMountsName:
		known = Versions{
			Affected: "ClusterClass builtin-generic-v3.3.0 or later, on a Supervisor that went from vSphere 7 or 8.0 GA to 8.0 U2 or later without 8.0 U1",
			Fixed:    "VKS v3.5.0",
			Seen:     slices.Concat(imageVersions(m, snapshot.TKG, "TKG controller"), imageVersions(m, snapshot.CAPI, "Cluster API")),
		}
		inCluster = func(key string) []string { return classOf(m, key) }
	case ShutdownNodeDetachName:
		known = Versions{
			Affected: "the in-tree vSphere provider of Kubernetes v1.9 and OpenShift 3.9, v3.9.45 included",
			Fixed:    "Kubernetes v1.11.5; v1.12 taints a Node that shuts down instead of deleting it",
		}
		kubes := indexKubes(s.Kubes())
		inCluster = func(key string) []string { return kubernetesVersions(kubes.named(key)) }
	}
	return func(cluster string) Versions {
		return Versions{Affected: known.Affected, Fixed: known.Fixed, Seen: slices.Concat(inCluster(cluster), known.Seen)}
	}
}

// VersionsSeen returns the image tags of a controller, each after the product's name.
func VersionsSeen(kube *snapshot.Kube, controller snapshot.Controller, product string) []string {
	return imageVersions(kube, controller, product)
}

func classOf(m *snapshot.Kube, key string) []string {
	namespace, name, _ := strings.Cut(key, "/")
	if cluster, _ := m.Clusters.Get(namespace, name); cluster.Class != "" {
		return []string{"ClusterClass " + cluster.Class}
	}
	return nil
}

func kubernetesVersions(kube *snapshot.Kube) []string {
	if seen := imageVersions(kube, snapshot.KubeManager, string(snapshot.KubeManager)); len(seen) > 0 {
		return seen
	}
	var seen []string
	for _, node := range kube.Nodes.Items {
		if node.KubeletVersion != "" {
			seen = append(seen, "kubelet "+node.KubeletVersion)
		}
	}
	return distinct(seen)
}

// imageVersions prefers what runs to what a Deployment asks for.
func imageVersions(kube *snapshot.Kube, controller snapshot.Controller, product string) []string {
	var seen []string
	add := func(images map[string]string) {
		for _, container := range slices.Sorted(maps.Keys(images)) {
			if tag := imageTag(images[container]); tag != "" && (len(images) == 1 || container == "manager" || container == string(controller)) {
				seen = append(seen, product+" "+tag)
			}
		}
	}
	for _, pod := range kube.PodsOf(controller) {
		add(pod.Images)
	}
	if len(seen) == 0 {
		for _, deployment := range kube.DeploymentsOf(controller) {
			add(deployment.Images)
		}
	}
	return distinct(seen)
}

func imageTag(image string) string {
	image, _, _ = strings.Cut(image, "@")
	_, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	return tag
}
