package snapshot

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
)

// PausedAnnotation stops Cluster API's controllers from reconciling an object.
const PausedAnnotation = "cluster.x-k8s.io/paused"

// Cluster is a Cluster API Cluster.
type Cluster struct {
	Meta
	Paused bool
	// Class names the topology's ClusterClass.
	Class string
	// KubernetesVersion is the topology's, and empty if the Cluster has no topology.
	KubernetesVersion string
	Pools             []Pool
	HealthCheck       HealthCheckSwitch
	// Volumes are the mount points of the control plane's volumes. They are not collected, and have no Problem,
	// if no variable declares them.
	Volumes Fact[[]string]
}

// Pool is a pool of workers.
type Pool struct {
	Name string
	// Labels are the node labels, in the object's own order if it has one, and else sorted.
	Labels []Label
}

// Label is a node label.
type Label struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// String is the label as kubelet's --node-labels takes it.
func (l Label) String() string { return l.Key + "=" + l.Value }

// HealthCheckSwitch is the topology's field that turns the control plane's health check on and off.
type HealthCheckSwitch struct {
	// Path leads to the field in the Cluster's API version.
	Path []string
	// Value is nil if the field is unset.
	Value *bool
	// EmptyParents counts the objects around the field that would be empty without it. The v1beta2 schema
	// refuses empty objects, so they must go when the field does.
	EmptyParents int
}

type clusterManifest struct {
	Spec struct {
		Paused   bool
		Topology struct {
			Version      string
			Class        string
			ClassRef     named
			ControlPlane map[string]json.RawMessage
			Variables    []variable
			Workers      struct{ MachineDeployments []poolManifest }
		}
	}
}

type poolManifest struct {
	Name      string
	Variables overrides
}

type overrides struct{ Overrides []variable }

type variable struct {
	Name  string
	Value json.RawMessage
}

func (m clusterManifest) view(meta Meta) Cluster {
	topology := m.Spec.Topology
	cluster := Cluster{
		Meta:              meta,
		Paused:            m.Spec.Paused || meta.Annotated(PausedAnnotation),
		Class:             cmp.Or(topology.Class, topology.ClassRef.Name),
		KubernetesVersion: topology.Version,
		HealthCheck:       healthCheckSwitch(meta.Version, topology.ControlPlane),
		Volumes:           controlPlaneVolumes(topology.ControlPlane["variables"], topology.Variables),
	}
	for _, pool := range topology.Workers.MachineDeployments {
		cluster.Pools = append(cluster.Pools, Pool{Name: pool.Name, Labels: pool.labels()})
	}
	return cluster
}

// controlPlaneVolumes knows both names that the built-in ClusterClasses have had for the variable.
func controlPlaneVolumes(own json.RawMessage, shared []variable) (points Fact[[]string]) {
	var specific overrides
	_ = json.Unmarshal(own, &specific)
	all := List[variable]{Items: slices.Concat(specific.Overrides, shared)}
	declared, ok := all.Find(func(v variable) bool { return v.Name == "controlPlaneVolumes" })
	if !ok || slices.ContainsFunc(specific.Overrides, func(v variable) bool { return v.Name == "volumes" }) {
		declared, ok = all.Find(func(v variable) bool { return v.Name == "volumes" })
	}
	if !ok {
		return points
	}
	unreadable := Fact[[]string]{Problem: "variable " + declared.Name + " is redacted, or has another shape"}
	var volumes []struct{ MountPath string }
	if json.Unmarshal(declared.Value, &volumes) != nil {
		return unreadable
	}
	for _, volume := range volumes {
		if !path.IsAbs(volume.MountPath) {
			return unreadable
		}
		points.Value, points.Collected = append(points.Value, path.Clean(volume.MountPath)), true
	}
	return points
}

func (m poolManifest) labels() []Label {
	for _, variable := range m.Variables.Overrides {
		// A ClusterClass is free to give a variable of this name another shape.
		var labels []Label
		if variable.Name == "nodePoolLabels" && json.Unmarshal(variable.Value, &labels) == nil {
			return labels
		}
	}
	return nil
}

func healthCheckSwitch(version string, controlPlane map[string]json.RawMessage) HealthCheckSwitch {
	parent, field := "healthCheck", "enabled"
	legacy := slices.Contains([]string{"v1alpha3", "v1alpha4", "v1beta1"}, version)
	if legacy {
		parent, field = "machineHealthCheck", "enable"
	}
	result := HealthCheckSwitch{Path: []string{"spec", "topology", "controlPlane", parent, field}}

	// Either may be absent, which leaves the zero value.
	var settings map[string]json.RawMessage
	_ = json.Unmarshal(controlPlane[parent], &settings)
	_ = json.Unmarshal(settings[field], &result.Value)

	if holdsOnly(settings, field) {
		result.EmptyParents = 1
		if !legacy && holdsOnly(controlPlane, parent) {
			result.EmptyParents = 2
		}
	}
	return result
}

func holdsOnly(object map[string]json.RawMessage, field string) bool {
	_, present := object[field]
	return len(object) == 0 || len(object) == 1 && present
}

// TanzuCluster is a TanzuKubernetesCluster. Its Cluster has the same name.
type TanzuCluster struct {
	Meta
	Pools []Pool
}

type tanzuManifest struct {
	Spec struct {
		Topology struct {
			NodePools []struct {
				Name   string
				Labels map[string]string
			}
		}
	}
}

func (m tanzuManifest) view(meta Meta) TanzuCluster {
	cluster := TanzuCluster{Meta: meta}
	for _, nodePool := range m.Spec.Topology.NodePools {
		pool := Pool{Name: nodePool.Name}
		for _, key := range slices.Sorted(maps.Keys(nodePool.Labels)) {
			pool.Labels = append(pool.Labels, Label{Key: key, Value: nodePool.Labels[key]})
		}
		cluster.Pools = append(cluster.Pools, pool)
	}
	return cluster
}
