package snapshot

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const controlPlaneLabel = "cluster.x-k8s.io/control-plane"

// Machine is a Cluster API Machine.
type Machine struct {
	Meta
	KubernetesVersion string
	ProviderID        string
	ControlPlane      bool
	// Node is empty until the Machine has one.
	Node string
	// Config and Infrastructure name its bootstrap configuration and its infrastructure machine.
	Config         string
	Infrastructure string
	// AwaitsDetachSince is zero unless its deletion is waiting for the Node's volumes to detach.
	AwaitsDetachSince time.Time
	// Failure is the message of a terminal failure, after which older providers leave the Machine alone.
	Failure string
}

type machineSpec struct {
	Version           string
	ProviderID        string
	Bootstrap         struct{ ConfigRef named }
	InfrastructureRef named
}

type machineManifest struct {
	Spec   machineSpec
	Status struct {
		NodeRef        named
		FailureMessage string
		Deprecated     struct {
			V1Beta1 struct{ FailureMessage string }
		}
		Deletion struct{ WaitForNodeVolumeDetachStartTime time.Time }
	}
}

func (m machineManifest) view(meta Meta) Machine {
	machine := Machine{
		Meta:              meta,
		KubernetesVersion: m.Spec.Version,
		ProviderID:        m.Spec.ProviderID,
		Node:              m.Status.NodeRef.Name,
		Config:            m.Spec.Bootstrap.ConfigRef.Name,
		Infrastructure:    m.Spec.InfrastructureRef.Name,
		Failure:           cmp.Or(m.Status.FailureMessage, m.Status.Deprecated.V1Beta1.FailureMessage),
	}
	_, machine.ControlPlane = meta.Labels[controlPlaneLabel]
	if condition, waiting := meta.Because("WaitingForVolumeDetach"); waiting && meta.Deleting() {
		machine.AwaitsDetachSince = cmp.Or(m.Status.Deletion.WaitForNodeVolumeDetachStartTime, condition.Since, meta.Deleted)
	}
	return machine
}

// MachineGroup is a MachineDeployment or a MachineSet.
type MachineGroup struct {
	Meta
	Replicas int
	// Revision counts a MachineDeployment's rollouts, from 1.
	Revision int64
	// ConfigTemplate names its bootstrap template.
	ConfigTemplate string
}

type groupManifest struct {
	Spec struct {
		Replicas int
		Template struct{ Spec machineSpec }
	}
}

func (m groupManifest) view(meta Meta) MachineGroup {
	// The annotation is absent until the first MachineSet exists.
	revision, _ := strconv.ParseInt(meta.Annotations["machinedeployment.clusters.x-k8s.io/revision"], 10, 64)
	return MachineGroup{
		Meta:           meta,
		Replicas:       m.Spec.Replicas,
		Revision:       revision,
		ConfigTemplate: m.Spec.Template.Spec.Bootstrap.ConfigRef.Name,
	}
}

// HealthCheck is a MachineHealthCheck.
type HealthCheck struct {
	Meta
	// Cluster is the "namespace/name" that it watches.
	Cluster  string
	Selector metav1.LabelSelector
}

type healthCheckManifest struct {
	Spec struct {
		ClusterName string
		Selector    metav1.LabelSelector
	}
}

func (m healthCheckManifest) view(meta Meta) HealthCheck {
	return HealthCheck{Meta: meta, Cluster: meta.Namespace + "/" + m.Spec.ClusterName, Selector: m.Spec.Selector}
}

// ControlPlaneCheck returns a health check that watches a control plane Machine of the Cluster "namespace/name".
// One whose selector cannot be read counts.
func (k *Kube) ControlPlaneCheck(cluster string) (HealthCheck, bool) {
	return k.HealthChecks.Find(func(h HealthCheck) bool {
		selector, err := metav1.LabelSelectorAsSelector(&h.Selector)
		return h.Cluster == cluster && slices.ContainsFunc(k.Machines.InCluster(cluster), func(machine Machine) bool {
			return machine.ControlPlane && (err != nil || selector.Matches(labels.Set(machine.Labels)))
		})
	})
}
