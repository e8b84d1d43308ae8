package sim

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/fixtures/api/tkc"
	"github.com/vrepro/vrepro/internal/kube"
	"github.com/vrepro/vrepro/internal/suggest"
	"github.com/vrepro/vrepro/sim/internal/blueprint"
	"github.com/vrepro/vrepro/sim/internal/component"
)

// Restart is `kubectl rollout restart`, and waits for the new pod, in which the component starts with no memory.
func (w *World) Restart(ctx context.Context, component string) error {
	if _, err := FindComponent(w.shape.Flavour, component); err != nil {
		return err
	}
	return w.roll(ctx, component, func(_ *program, deployment *appsv1.Deployment) {
		metav1.SetMetaDataAnnotation(&deployment.Spec.Template.ObjectMeta, "kubectl.kubernetes.io/restartedAt", w.Now().Format(time.RFC3339))
	})
}

// SetRelease changes a component's image, and waits for the new pod.
func (w *World) SetRelease(ctx context.Context, component, release string) error {
	if err := CheckRelease(w.shape.Flavour, component, release); err != nil || w.programs.releases[component] == release {
		return err
	}
	w.programs.releases[component] = release
	return w.roll(ctx, component, func(p *program, deployment *appsv1.Deployment) {
		deployment.Spec.Template.Spec.Containers = blueprint.Containers(p.Component, release)
	})
}

// Release returns the release that a component was last given.
func (w *World) Release(component string) string { return w.programs.releases[component] }

func (w *World) roll(ctx context.Context, name string, edit func(*program, *appsv1.Deployment)) error {
	for _, p := range w.programs.all {
		if p.Name != name {
			continue
		}
		if p.Static {
			if err := w.programs.run(p, "", w.Release(name)); err != nil {
				return err
			}
			continue
		}
		c, before := clientOf(p.cluster), p.running
		deployment := kube.Find[appsv1.Deployment](c, p.Namespace, p.Deployment)
		if deployment == nil {
			return fmt.Errorf("the Deployment %s/%s is gone", p.Namespace, p.Deployment)
		}
		edit(p, deployment)
		if err := c.Save(ctx, deployment); err != nil {
			return err
		}
		const limit = 10 * time.Minute
		if ok, err := w.AdvanceUntil(ctx, limit, func() bool { return p.running != nil && p.running != before }); err != nil {
			return err
		} else if !ok {
			return fmt.Errorf("%s/%s has no new running pod after %s", p.Namespace, p.Deployment, limit)
		}
	}
	return nil
}

// definition is the objects through which an operator changes a cluster.
type definition struct {
	// replicas are by pool name, and point into the objects.
	replicas map[string]*int32
	objects  []client.Object
}

func (w *World) definition(cluster *component.Cluster) (definition, error) {
	c, key := clientOf(w.site.Management), cluster.Key
	d := definition{replicas: map[string]*int32{}}
	if object := kube.Find[tkc.TanzuKubernetesCluster](c, key.Namespace, key.Name); object != nil {
		d.objects, d.replicas[blueprint.ControlPlanePool] = []client.Object{object}, object.Spec.Topology.ControlPlane.Replicas
		for _, pool := range object.Spec.Topology.NodePools {
			d.replicas[pool.Name] = pool.Replicas
		}
		return d, nil
	}
	object := kube.Find[clusterv1.Cluster](c, key.Namespace, key.Name)
	if object == nil {
		return d, fmt.Errorf("no Cluster object manages %s", cluster.Name())
	}
	if topology := object.Spec.Topology; topology.IsDefined() {
		d.objects, d.replicas[blueprint.ControlPlanePool] = []client.Object{object}, topology.ControlPlane.Replicas
		for _, pool := range topology.Workers.MachineDeployments {
			d.replicas[pool.Name] = pool.Replicas
		}
		return d, nil
	}
	if controlPlane := kube.Find[controlplanev1.KubeadmControlPlane](c, key.Namespace, object.Spec.ControlPlaneRef.Name); controlPlane != nil {
		d.objects, d.replicas[blueprint.ControlPlanePool] = []client.Object{controlPlane}, controlPlane.Spec.Replicas
	}
	for _, pool := range kube.List[clusterv1.MachineDeployment](c, ofCluster(key)...) {
		d.objects, d.replicas[poolName(pool)] = append(d.objects, pool), pool.Spec.Replicas
	}
	return d, nil
}

func ofCluster(key client.ObjectKey) []client.ListOption {
	return []client.ListOption{client.InNamespace(key.Namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: key.Name}}
}

func (w *World) editCluster(ctx context.Context, name string, edit func(*component.Cluster, definition) error) error {
	cluster, err := w.cluster(name)
	if err != nil {
		return err
	}
	d, err := w.definition(cluster)
	if err != nil {
		return err
	}
	if err := edit(cluster, d); err != nil {
		return err
	}
	for _, object := range d.objects {
		if err := clientOf(w.site.Management).Save(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

// Scale adds nodes to a pool or to "control-plane", or removes them if by is negative. It does not wait.
func (w *World) Scale(ctx context.Context, cluster, pool string, by int32) error {
	return w.editCluster(ctx, cluster, func(_ *component.Cluster, d definition) error {
		replicas := d.replicas[pool]
		if replicas == nil {
			return suggest.Unknown("pool", pool, slices.Collect(maps.Keys(d.replicas)))
		}
		if *replicas+by < 0 {
			return fmt.Errorf("%s has only %d replicas", pool, *replicas)
		}
		*replicas += by
		return nil
	})
}

// Upgrade moves a cluster to a Kubernetes version, and to another ClusterClass if class is not empty. It does
// not wait.
func (w *World) Upgrade(ctx context.Context, cluster, version, class string) error {
	return w.editCluster(ctx, cluster, func(found *component.Cluster, d definition) error {
		template, templateRef := blueprint.MachineTemplate(found.Key, version)
		for _, object := range d.objects {
			if _, hasClass := object.(*clusterv1.Cluster); class != "" && !hasClass {
				return fmt.Errorf("%s was not created from a class", found.Name())
			}
			switch object := object.(type) {
			case *tkc.TanzuKubernetesCluster:
				object.Spec.Topology.ControlPlane.TKR = blueprint.ReleaseReference(version)
				for i := range object.Spec.Topology.NodePools {
					object.Spec.Topology.NodePools[i].TKR = blueprint.ReleaseReference(version)
				}
			case *clusterv1.Cluster:
				object.Spec.Topology.Version = version
				object.Spec.Topology.ClassRef.Name = cmp.Or(class, object.Spec.Topology.ClassRef.Name)
			case *controlplanev1.KubeadmControlPlane:
				object.Spec.Version, object.Spec.MachineTemplate.Spec.InfrastructureRef = version, templateRef
				if err := ensure(ctx, w.site.Management, template); err != nil {
					return err
				}
			case *clusterv1.MachineDeployment:
				object.Spec.Template.Spec.Version, object.Spec.Template.Spec.InfrastructureRef = version, templateRef
			}
		}
		return nil
	})
}
