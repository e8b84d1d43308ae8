package topology

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// machineTemplate is a Cluster's own copy of one of its class's templates.
type machineTemplate struct {
	source clusterv1.ClusterClassTemplateReference
	// pool is empty for the control plane.
	pool, purpose string
	// inUse is the copy that the control plane or MachineDeployment has now, if any.
	inUse string
}

// nameOf returns the name that the template has, unless it is rotated.
func (p *pass) nameOf(t machineTemplate) string {
	if t.inUse != "" {
		return t.inUse
	}
	return p.nextName(t)
}

func (p *pass) nextName(t machineTemplate) string {
	return p.newName("template "+t.pool+"/"+t.purpose, t.inUse, func() string { return p.env.GenerateName(p.templatePrefix(t.pool, t.purpose)) })
}

// reconcileTemplate returns the copy to use from now on. A template's spec never changes in place: a different one
// gets a new name, and that is what starts a rollout.
func (p *pass) reconcileTemplate(ctx context.Context, t machineTemplate, target target) (ref clusterv1.ContractVersionedObjectReference, err error) {
	intent, err := p.templateIntent(ctx, t, target)
	if err != nil {
		return ref, err
	}
	ref = referenceTo(intent.GroupVersionKind(), intent.GetName())
	current := p.stored(intent)
	if current == nil || t.inUse == "" {
		return ref, p.ensure(ctx, intent)
	}
	switch found, err := p.compare(ctx, current, intent); {
	case apierrors.IsInvalid(err) && p.env.Before("v1.14.2"):
		// v1beta2 keys an argument by name and value, so a new value cannot be merged over one that the legacy
		// manager still owns. Older releases applied through v1beta1, and saw only that the template differs.
	case err != nil || found == none:
		return ref, err
	case found == inMetadata, p.env.Chooses("changed-template", "patch"):
		return ref, p.update(ctx, current, intent)
	}
	ref.Name = p.nextName(t)
	announce(ctx, p.env, "Rotating", intent, ", new name "+ref.Name)
	intent.SetName(ref.Name)
	return ref, p.ensure(ctx, intent)
}

func (p *pass) templateIntent(ctx context.Context, t machineTemplate, target target) (*unstructured.Unstructured, error) {
	intent, err := p.patchedTemplate(ctx, t.source, target)
	if err != nil {
		return nil, err
	}
	labels := merged(intent.GetLabels(), p.ownedLabels())
	if t.pool != "" {
		labels[clusterv1.ClusterTopologyMachineDeploymentNameLabel] = t.pool
	}
	annotations := merged(intent.GetAnnotations(), clonedFrom(t.source))
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	intent.SetNamespace(p.cluster.Namespace)
	intent.SetName(p.nameOf(t))
	intent.SetLabels(labels)
	intent.SetAnnotations(annotations)
	intent.SetOwnerReferences(p.ownedByCluster())
	return intent, nil
}
