package objects

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

// defaultNodeDeletionSeconds is what the Machine webhook puts in place of an unset timeout.
const defaultNodeDeletionSeconds = 10

// Propagate copies the fields that an owner changes in place, with no rollout.
func Propagate(machine *clusterv1.Machine, template clusterv1.MachineTemplateSpec) {
	machine.Labels = Merged(machine.Labels, template.Labels)
	machine.Annotations = Merged(machine.Annotations, template.Annotations)
	CopyMutable(&machine.Spec, template.Spec)
	if machine.Spec.Deletion.NodeDeletionTimeoutSeconds == nil {
		machine.Spec.Deletion.NodeDeletionTimeoutSeconds = ptr.To[int32](defaultNodeDeletionSeconds)
	}
}

// CopyMutable copies the part of a Machine's spec that can change in place.
func CopyMutable(to *clusterv1.MachineSpec, from clusterv1.MachineSpec) {
	to.Deletion, to.MinReadySeconds, to.ReadinessGates = from.Deletion, from.MinReadySeconds, from.ReadinessGates
}

// CreateMachine creates a Machine of the owner, after its infrastructure and its bootstrap configuration. The
// latter has the spec config, or if that is nil is cloned from a template as the former is.
func CreateMachine(ctx context.Context, env *component.Env, owner client.Object, template clusterv1.MachineTemplateSpec, config *bootstrapv1.KubeadmConfigSpec) (*clusterv1.Machine, error) {
	machine := &clusterv1.Machine{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: owner.GetNamespace(), Name: env.GenerateName(owner.GetName() + "-"),
			Labels: template.Labels, Annotations: template.Annotations,
			OwnerReferences: []metav1.OwnerReference{ControllerReference(env.Client, owner)},
			Finalizers:      []string{clusterv1.MachineFinalizer},
		},
		Spec: *template.Spec.DeepCopy(),
	}
	if setChooses(env, owner, "new-machine-finalizer", "later") {
		machine.Finalizers = nil
	}
	parts, err := maker{env: env, owner: owner, machine: machine}.parts(config)
	if err != nil {
		return nil, err
	}
	if config != nil {
		slices.Reverse(parts) // Unlike a MachineSet, a control plane begins with the infrastructure.
	}
	for i, object := range append(parts, machine) {
		if err := env.Client.Create(ctx, object); err != nil {
			created := parts[:i]
			if setChooses(env, owner, "refused-machine", "leak") {
				created = nil
			}
			_, undoErr := Delete(ctx, env.Client, created...)
			return nil, errors.Join(fmt.Errorf("failed to create %s %s: %w", env.Client.KindOf(object).Kind, object.GetName(), err), undoErr)
		}
	}
	return machine, nil
}

// OrphanedParts returns the parts that a MachineSet still owns, and to which none of its Machines refers.
func OrphanedParts(c *kube.Client, set *clusterv1.MachineSet, machines []*clusterv1.Machine) (orphans []client.Object) {
	type reference = clusterv1.ContractVersionedObjectReference
	used := map[reference]bool{}
	for _, machine := range machines {
		used[machine.Spec.InfrastructureRef], used[machine.Spec.Bootstrap.ConfigRef] = true, true
	}
	for _, part := range []reference{set.Spec.Template.Spec.InfrastructureRef, set.Spec.Template.Spec.Bootstrap.ConfigRef} {
		part.Kind = strings.TrimSuffix(part.Kind, clusterv1.TemplateSuffix)
		for _, r := range c.Mirror().Records(part.GroupKind()) {
			if part.Name = r.Object.GetName(); !used[part] && ownedBy(r.Object, set.UID) {
				orphans = append(orphans, r.Object.DeepCopyObject().(client.Object))
			}
		}
	}
	return orphans
}

// setChooses is false for a control plane, whose manager lacks the MachineSet's decisions.
func setChooses(env *component.Env, owner client.Object, decision, choice string) bool {
	_, isSet := owner.(*clusterv1.MachineSet)
	return isSet && env.Chooses(decision, choice)
}

type maker struct {
	env     *component.Env
	owner   client.Object
	machine *clusterv1.Machine
}

// parts builds the objects that the Machine refers to, and points it at them.
func (m maker) parts(config *bootstrapv1.KubeadmConfigSpec) (parts []client.Object, err error) {
	spec := &m.machine.Spec
	if config != nil {
		part := &bootstrapv1.KubeadmConfig{Spec: *config}
		spec.Bootstrap.ConfigRef = m.identify(part, m.owner.GetName())
		parts = append(parts, part)
	} else if spec.Bootstrap.ConfigRef.IsDefined() {
		part, err := m.clone(&spec.Bootstrap.ConfigRef)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	part, err := m.clone(&spec.InfrastructureRef)
	return append(parts, part), err
}

// clone builds an object from the template that reference names, and changes reference to name that object.
func (m maker) clone(reference *clusterv1.ContractVersionedObjectReference) (client.Object, error) {
	template, err := findTemplate(m.env.Client, m.machine.Namespace, *reference)
	if err != nil {
		return nil, err
	}
	content, found, err := unstructured.NestedMap(template.Fields, "spec", "template")
	if err != nil || !found {
		return nil, fmt.Errorf("%s %s has no spec.template", reference.Kind, reference.Name)
	}
	part := &unstructured.Unstructured{Object: content}
	part.SetGroupVersionKind(template.Kind().GroupVersion().WithKind(strings.TrimSuffix(reference.Kind, clusterv1.TemplateSuffix)))
	part.SetAnnotations(Merged(part.GetAnnotations(), map[string]string{
		clusterv1.TemplateClonedFromNameAnnotation:      reference.Name,
		clusterv1.TemplateClonedFromGroupKindAnnotation: reference.GroupKind().String(),
	}))
	*reference = m.identify(part, reference.Name)
	return part, nil
}

// identify names a part after its Machine or, as older releases did, after its origin.
func (m maker) identify(part client.Object, origin string) clusterv1.ContractVersionedObjectReference {
	part.SetNamespace(m.machine.Namespace)
	part.SetName(m.machine.Name)
	if m.env.Before("v1.9.0") {
		part.SetName(m.env.GenerateName(origin + "-"))
	}
	part.SetLabels(Merged(part.GetLabels(), m.machine.Labels))
	if !setChooses(m.env, m.owner, "new-part-owner", "nobody") {
		part.SetOwnerReferences([]metav1.OwnerReference{Reference(m.env.Client, m.owner)})
	}
	kind := m.env.Client.KindOf(part)
	return clusterv1.ContractVersionedObjectReference{APIGroup: kind.Group, Kind: kind.Kind, Name: part.GetName()}
}

func findTemplate(c *kube.Client, namespace string, reference clusterv1.ContractVersionedObjectReference) (*kube.Record, error) {
	if r := find(c, namespace, reference); r != nil {
		return r, nil
	}
	return nil, fmt.Errorf("%s %s/%s does not exist", reference.Kind, namespace, reference.Name)
}
