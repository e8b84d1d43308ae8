package controlplane

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	bootstrapadmission "sigs.k8s.io/cluster-api/bootstrap/kubeadm/webhooks/admission"
	"sigs.k8s.io/cluster-api/controlplane/kubeadm/pkg/desiredstate"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/cluster-api/util/labels/format"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
)

// template is what the control plane asks of a Machine now.
func (p *pass) template() clusterv1.MachineTemplateSpec {
	from := p.plane.Spec.MachineTemplate.DeepCopy()
	var gates []clusterv1.MachineReadinessGate
	for _, part := range p.gates() {
		gates = append(gates, clusterv1.MachineReadinessGate{ConditionType: part})
	}
	for _, gate := range from.Spec.ReadinessGates {
		if !slices.Contains(p.gates(), gate.ConditionType) {
			gates = append(gates, gate)
		}
	}
	return clusterv1.MachineTemplateSpec{
		ObjectMeta: clusterv1.ObjectMeta{
			Labels: objects.Merged(from.ObjectMeta.Labels, map[string]string{
				clusterv1.ClusterNameLabel:             p.cluster.Name,
				clusterv1.MachineControlPlaneLabel:     "",
				clusterv1.MachineControlPlaneNameLabel: format.MustFormatValue(p.plane.Name),
			}),
			Annotations: objects.Merged(from.ObjectMeta.Annotations),
		},
		Spec: clusterv1.MachineSpec{
			ClusterName: p.cluster.Name, Version: p.plane.Spec.Version, InfrastructureRef: from.Spec.InfrastructureRef,
			ReadinessGates: gates, Deletion: clusterv1.MachineDeletionSpec(from.Spec.Deletion),
		},
	}
}

// configSpec is the KubeadmConfig of a Machine that joins, or of the one that initializes.
func (p *pass) configSpec(join bool) *bootstrapv1.KubeadmConfigSpec {
	spec := p.plane.Spec.KubeadmConfigSpec.DeepCopy()
	if join {
		spec.InitConfiguration = bootstrapv1.InitConfiguration{}
		spec.JoinConfiguration.ControlPlane = cmp.Or(spec.JoinConfiguration.ControlPlane, &bootstrapv1.JoinControlPlane{})
	} else {
		spec.JoinConfiguration = bootstrapv1.JoinConfiguration{}
	}
	version, _ := semver.ParseTolerant(p.plane.Spec.Version) // The webhook has checked it.
	desiredstate.DefaultFeatureGates(spec, version)
	return spec
}

func (p *pass) syncMachines(ctx context.Context) error {
	template, workload := p.template(), objects.Workload(p.env, p.cluster)
	for _, machine := range p.machines {
		if !p.env.Before("v1.4.0") {
			objects.Propagate(machine, template)
		}
		if objects.Deleting(p.plane) {
			delete(machine.Annotations, controlplanev1.PreTerminateHookCleanupAnnotation)
		} else if p.env.Chooses(memberRemoval, "in-hook") && !objects.Deleting(machine) {
			metav1.SetMetaDataAnnotation(&machine.ObjectMeta, controlplanev1.PreTerminateHookCleanupAnnotation, "")
		}
		p.judge(machine, objects.Node(workload, machine))
		if err := p.env.Client.Save(ctx, machine); err != nil {
			return err
		}
	}
	return nil
}

// outdated returns the Machines that a rollout has yet to delete.
func (p *pass) outdated() machines {
	return p.machines.where(func(m *clusterv1.Machine) bool {
		return !objects.Deleting(m) && conditions.IsFalse(m, clusterv1.MachineUpToDateCondition)
	})
}

// differences lists the ways in which a Machine is outdated. A part that cannot be found is not held against it.
func (p *pass) differences(machine *clusterv1.Machine) (differences []string) {
	if machine.Spec.Version != p.plane.Spec.Version {
		differences = append(differences, fmt.Sprintf("Version %s, %s required", machine.Spec.Version, p.plane.Spec.Version))
	}
	if config := objects.Config(p.env.Client, machine); config != nil {
		have := &config.Spec
		if !equality.Semantic.DeepEqual(significant(have), significant(p.configSpec(have.JoinConfiguration.ControlPlane != nil))) {
			differences = append(differences, objects.NotUpToDate("KubeadmConfig"))
		}
	}
	reference, template := machine.Spec.InfrastructureRef, p.plane.Spec.MachineTemplate.Spec.InfrastructureRef
	if r := p.env.Client.Mirror().Record(reference.GroupKind(), client.ObjectKey{Namespace: machine.Namespace, Name: reference.Name}); r != nil {
		origin := r.Object.GetAnnotations()
		if name, cloned := origin[clusterv1.TemplateClonedFromNameAnnotation]; cloned &&
			(name != template.Name || origin[clusterv1.TemplateClonedFromGroupKindAnnotation] != template.GroupKind().String()) {
			differences = append(differences, objects.NotUpToDate(reference.Kind))
		}
	}
	if p.expiresSoon(machine) {
		differences = append(differences, "Certificates will expire soon")
	}
	if objects.RolloutDue(p.env, machine, p.plane.Spec.Rollout.After) {
		differences = append(differences, "KubeadmControlPlane spec.rolloutAfter expired")
	}
	return differences
}

// significant strips the spec of what may differ without a rollout, defaults of older API versions included.
func significant(spec *bootstrapv1.KubeadmConfigSpec) *bootstrapv1.KubeadmConfigSpec {
	bootstrapadmission.ApplyPreviousKubeadmConfigDefaults(spec)
	spec.ClusterConfiguration.ControlPlaneEndpoint, spec.ClusterConfiguration.DNS = "", bootstrapv1.DNS{}
	spec.JoinConfiguration.Discovery = bootstrapv1.Discovery{}
	spec.InitConfiguration.Timeouts.ControlPlaneComponentHealthCheckSeconds = nil
	spec.JoinConfiguration.Timeouts.ControlPlaneComponentHealthCheckSeconds = nil
	return spec
}
