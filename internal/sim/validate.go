package sim

import (
	"errors"
	"fmt"
	"path"
	"time"

	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/fixtures/classes"
	"github.com/vrepro/vrepro/internal/sim/blueprint"
	"github.com/vrepro/vrepro/internal/sim/fakes/guest"
	"github.com/vrepro/vrepro/internal/suggest"
)

// Validate lists what is wrong with a world's shape, without starting anything. Each error's Detail is a whole
// message, and its Field a path such as "clusters[0].name".
func Validate(world fixtures.World) field.ErrorList {
	v := &validator{flavour: world.Flavour}
	v.check("flavour", suggest.Check("flavour", world.Flavour, []fixtures.Flavour{fixtures.TKG, fixtures.Supervisor, fixtures.Plain}))
	if len(v.errs) > 0 {
		return v.errs
	}
	v.releases(world)
	for i, version := range world.Images {
		v.check(fmt.Sprintf("images[%d]", i), fixtures.CheckVersion(version))
	}
	v.require("clusters", len(world.Clusters) > 0, "a world needs at least one cluster")
	v.size(world)
	names := map[string]bool{}
	for i, cluster := range world.Clusters {
		at := fmt.Sprintf("clusters[%d]", i)
		// VMs are named after their cluster, and vCenter has no namespaces.
		v.uniqueName(at, cluster.Name, names)
		v.cluster(at, cluster)
	}
	return v.errs
}

type validator struct {
	flavour fixtures.Flavour
	errs    field.ErrorList
}

func (v *validator) check(at string, err error) {
	if err != nil {
		v.errs = append(v.errs, &field.Error{Type: field.ErrorTypeInvalid, Field: at, BadValue: field.OmitValueType{}, Detail: err.Error()})
	}
}

func (v *validator) require(at string, ok bool, message string) {
	if !ok {
		v.check(at, errors.New(message))
	}
}

func (v *validator) name(at, name string) {
	v.require(at, len(validation.IsDNS1123Label(name)) == 0,
		fmt.Sprintf("%q is not a valid name: use at most 63 lower-case letters, digits and inner hyphens", name))
}

func (v *validator) uniqueName(at, name string, seen map[string]bool) {
	v.name(at+".name", name)
	v.require(at+".name", !seen[name], fmt.Sprintf("the name %q is taken", name))
	seen[name] = true
}

func (v *validator) cluster(at string, cluster fixtures.Cluster) {
	v.name(at+".namespace", cluster.Namespace)
	v.check(at+".version", fixtures.CheckVersion(cluster.Version))
	if cluster.Class != "" {
		v.require(at+".class", v.flavour == fixtures.Supervisor, "only a supervisor has cluster classes")
		v.check(at+".class", suggest.Check("class", cluster.Class, classes.Names()))
	}
	if cluster.NetworkPlugin != "" {
		v.name(at+".networkPlugin", cluster.NetworkPlugin)
	}
	v.require(at+".absent", !cluster.Absent || v.flavour != fixtures.Plain, "nothing can create a cluster in a plain world")
	v.require(at+".staticAddresses", cluster.StaticAddresses >= 0 && cluster.StaticAddresses <= 250, "a pool has at most 250 addresses")
	v.require(at+".staticAddresses", cluster.StaticAddresses == 0 || v.flavour == fixtures.TKG, "only the tkg flavour has address pools")
	nodes := fixtures.World{Clusters: []fixtures.Cluster{cluster}}.Nodes()
	v.require(at+".staticAddresses", cluster.StaticAddresses <= 0 || cluster.StaticAddresses >= nodes, fmt.Sprintf("the cluster's %d nodes need an address each", nodes))
	v.controlPlane(at+".controlPlane", cluster)
	if cluster.HealthCheck != nil {
		v.healthCheck(at+".healthCheck", cluster)
	}
	pools := map[string]bool{blueprint.ControlPlanePool: true}
	for i, pool := range cluster.Pools {
		at := fmt.Sprintf("%s.pools[%d]", at, i)
		v.uniqueName(at, pool.Name, pools)
		v.require(at+".name", len(cluster.Name+"-"+pool.Name) <= validation.LabelValueMaxLength,
			"the cluster's and the pool's names together are longer than 62 characters")
		v.require(at+".replicas", pool.Replicas >= 0, "replicas cannot be negative")
		v.labels(at+".labels", pool.Labels)
		v.volumes(at+".volumes", pool.Volumes)
	}
	workloads := map[string]bool{}
	for i, workload := range cluster.Workloads {
		at := fmt.Sprintf("%s.workloads[%d]", at, i)
		v.uniqueName(at, workload.Name, workloads)
		v.workload(at, workload)
	}
}

func (v *validator) controlPlane(at string, cluster fixtures.Cluster) {
	plane := cluster.ControlPlane
	v.require(at+".replicas", plane.Replicas%2 == 1, "a control plane needs an odd number of replicas: 1, 3, 5")
	v.volumes(at+".volumes", plane.Volumes)
	v.require(at+".kubeVIP", !plane.KubeVIP || v.flavour == fixtures.TKG, "only the tkg flavour has kube-vip")
	if plane.CertificatesLeft != "" {
		left, _ := time.ParseDuration(plane.CertificatesLeft) // Zero is out of range.
		v.require(at+".certificatesLeft", left >= time.Hour && left <= guest.CertificateLifetime,
			fmt.Sprintf("%q is not a duration from 1h to 8760h", plane.CertificatesLeft))
		v.require(at+".certificatesLeft", v.flavour != fixtures.Plain, "a plain world's certificates do not expire")
		v.require(at+".certificatesLeft", !cluster.Absent, "an absent cluster gets new certificates")
	}
}

func (v *validator) labels(at string, labels map[string]string) {
	if errs := metavalidation.ValidateLabels(labels, field.NewPath("labels")); len(errs) > 0 {
		v.check(at, errs.ToAggregate())
	}
}

func (v *validator) volumes(at string, volumes []fixtures.Volume) {
	v.require(at, len(volumes) == 0 || v.flavour == fixtures.Supervisor, "only a supervisor's nodes have volumes")
	names := map[string]bool{}
	for i, volume := range volumes {
		at := fmt.Sprintf("%s[%d]", at, i)
		v.uniqueName(at, volume.Name, names)
		v.require(at+".mountPath", path.IsAbs(volume.MountPath), "mountPath must be absolute")
	}
}

func (v *validator) workload(at string, w fixtures.Workload) {
	v.check(at+".kind", suggest.Check("workload kind", w.Kind, []string{"Deployment", "StatefulSet", "DaemonSet"}))
	v.require(at+".replicas", w.Replicas > 0 || w.Kind == "DaemonSet", "a Deployment or StatefulSet needs at least one replica")
	v.labels(at+".nodeSelector", w.NodeSelector)
	v.podRules(at, w)
	v.require(at+".volumes", w.Volumes >= 0, "volumes cannot be negative")
	if w.Volumes > 0 {
		v.require(at+".volumes", w.Kind == "StatefulSet" || w.Kind == "Deployment" && w.Replicas == 1,
			"a volume attaches to one node only; use a StatefulSet, or a Deployment with one replica")
	}
}
