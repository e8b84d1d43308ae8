package machinedeployment

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinedeployment/mdutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
)

func (p *pass) rollOut(ctx context.Context) error {
	current := p.currentSet()
	isNew := current == nil
	if isNew {
		current = p.newSet()
		p.sizes[current.Name] = &size{}
	}
	old := slices.DeleteFunc(slices.Clone(p.sets), func(set *clusterv1.MachineSet) bool { return set == current || objects.Deleting(set) })
	var oldSizes []*size
	for _, set := range old {
		oldSizes = append(oldSizes, p.sizes[set.Name])
	}
	p.limits().plan(p.sizes[current.Name], oldSizes)

	p.propagate(ctx, current)
	annotations, revision, err := mdutil.ComputeRevisionAnnotations(ctx, current, old)
	if err != nil {
		return err
	}
	maps.Copy(current.Annotations, annotations)
	metav1.SetMetaDataAnnotation(&p.deployment.ObjectMeta, clusterv1.RevisionAnnotation, revision)
	p.resize(current)
	if isNew {
		if err := p.create(ctx, current); err != nil {
			return err
		}
	}
	for _, set := range p.sets {
		// The timeouts reach old sets too, which is how a slow deletion is cut short.
		if !p.env.Before("v1.4.0") {
			set.Spec.Template.Spec.Deletion = p.deployment.Spec.Template.Spec.Deletion
		}
		p.resize(set)
		if err := p.env.Client.Save(ctx, set); err != nil {
			return err
		}
	}
	return p.prune(ctx, current, old)
}

// cacheWait is how long the releases that wait for their cache do so.
const cacheWait = 10 * time.Second

func (p *pass) create(ctx context.Context, set *clusterv1.MachineSet) error {
	c, key := p.env.Client, client.ObjectKeyFromObject(set)
	if err := c.Create(ctx, set); err != nil {
		return fmt.Errorf("failed to create MachineSet %s: %w", set.Name, err)
	}
	p.log.Info("MachineSet created", "MachineSet", set.Name)
	if p.env.Chooses(uncachedSet, "wait") && !c.AwaitCached(ctx, cacheWait, set) {
		return fmt.Errorf("failed to get the MachineSet %s after creation: %w", key, c.Get(ctx, key, &clusterv1.MachineSet{}))
	}
	return nil
}

// currentSet returns the largest set that is up to date, or nil.
func (p *pass) currentSet() (current *clusterv1.MachineSet) {
	for _, set := range p.sets {
		if !objects.Deleting(set) && len(objects.Outdated(p.env, set, p.deployment)) == 0 &&
			(current == nil || p.sizes[set.Name].wanted > p.sizes[current.Name].wanted) {
			current = set
		}
	}
	return current
}

func (p *pass) newSet() *clusterv1.MachineSet {
	deployment := p.deployment
	hash := templateHash(deployment)
	name, unique := deployment.Name+"-"+utilrand.SafeEncodeString(hash), hash
	if p.env.Chooses(setName, "random") {
		name = p.env.GenerateName(deployment.Name + "-")
		unique += "-" + name[len(name)-5:]
	}
	return &clusterv1.MachineSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: deployment.Namespace, Name: name,
			Labels:          map[string]string{clusterv1.MachineDeploymentUniqueLabel: unique},
			OwnerReferences: []metav1.OwnerReference{objects.ControllerReference(p.env.Client, deployment)},
			Finalizers:      []string{clusterv1.MachineSetFinalizer},
		},
		Spec: clusterv1.MachineSetSpec{ClusterName: deployment.Spec.ClusterName, Template: *deployment.Spec.Template.DeepCopy()},
	}
}

func templateHash(deployment *clusterv1.MachineDeployment) string {
	hash := fnv.New32a()
	_ = json.NewEncoder(hash).Encode(deployment.Spec.Template) // An API type always encodes.
	if after := deployment.Spec.Rollout.After; !after.IsZero() {
		// The same template, rolled out again, needs a set of another name.
		fmt.Fprint(hash, deployment.Annotations[clusterv1.RevisionAnnotation])
	}
	return strconv.FormatUint(uint64(hash.Sum32()), 10)
}

// propagate gives the current set what can change without a rollout.
func (p *pass) propagate(ctx context.Context, set *clusterv1.MachineSet) {
	spec := p.deployment.Spec.DeepCopy()
	unique := map[string]string{clusterv1.MachineDeploymentUniqueLabel: set.Labels[clusterv1.MachineDeploymentUniqueLabel]}
	set.Labels = objects.Merged(set.Labels, spec.Template.Labels, map[string]string{clusterv1.MachineDeploymentNameLabel: p.deployment.Name})
	set.Annotations = objects.Merged(set.Annotations, mdutil.MachineSetAnnotationsFromMachineDeployment(ctx, p.deployment))

	set.Spec.Selector = spec.Selector
	set.Spec.Selector.MatchLabels = objects.Merged(spec.Selector.MatchLabels, unique)
	set.Spec.Template.Labels, set.Spec.Template.Annotations = objects.Merged(spec.Template.Labels, unique), spec.Template.Annotations
	set.Spec.Deletion.Order = cmp.Or(spec.Deletion.Order, clusterv1.RandomMachineSetDeletionOrder)
	objects.CopyMutable(&set.Spec.Template.Spec, spec.Template.Spec)
}

func (p *pass) resize(set *clusterv1.MachineSet) {
	wanted, limits := p.sizes[set.Name].wanted, p.limits()
	if before := set.Spec.Replicas; before != nil && *before != wanted {
		p.log.Info(fmt.Sprintf("MachineSet %s scaled from %d to %d replicas", set.Name, *before, wanted))
	}
	set.Spec.Replicas = &wanted
	metav1.SetMetaDataAnnotation(&set.ObjectMeta, clusterv1.DesiredReplicasAnnotation, fmt.Sprint(limits.replicas))
	metav1.SetMetaDataAnnotation(&set.ObjectMeta, clusterv1.MaxReplicasAnnotation, fmt.Sprint(limits.maxTotal))
}

// prune deletes old sets once the rollout is complete, and so all are empty.
func (p *pass) prune(ctx context.Context, current *clusterv1.MachineSet, old []*clusterv1.MachineSet) error {
	replicas := p.limits().replicas
	complete := *p.sizes[current.Name] == size{replicas, replicas, replicas} &&
		!slices.ContainsFunc(old, func(set *clusterv1.MachineSet) bool { return *p.sizes[set.Name] != size{} })
	if !complete || len(old) == 0 {
		return nil
	}
	if p.env.Chooses(oldSets, "keep-one") {
		old = old[:len(old)-1]
	}
	_, err := objects.Delete(ctx, p.env.Client, old...)
	return err
}
