package snapshot

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/vrepro/vrepro/tools/internal/plaintext"
	"github.com/vrepro/vrepro/tools/internal/redact"
)

// Kind is a kind of API object, whatever its version.
type Kind struct {
	Group string
	Name  string
	// Resource is the plural that URLs and kubectl use.
	Resource string
}

// String is the kind as kubectl takes it.
func (k Kind) String() string {
	if k.Group == "" {
		return k.Resource
	}
	return k.Resource + "." + k.Group
}

// BuiltIn reports whether every Kubernetes cluster serves the kind.
func (k Kind) BuiltIn() bool {
	return k.Name != "" && (!strings.Contains(k.Group, ".") || strings.HasSuffix(k.Group, ".k8s.io"))
}

// Managing reports whether the kind is Cluster API's or a provider's, which only a management cluster holds.
func (k Kind) Managing() bool {
	return strings.HasSuffix(k.Group, clusterGroup) || strings.HasSuffix(k.Group, ".vmware.com") && slices.Contains(usualKinds(), k)
}

var usualKinds = sync.OnceValue(Kinds)

// Kinds lists those that every Kube holds.
func Kinds() []Kind { return Extras{}.AllKinds() }

const (
	clusterGroup   = "cluster.x-k8s.io"
	bootstrapGroup = "bootstrap.cluster.x-k8s.io"
	capvGroup      = "infrastructure.cluster.x-k8s.io"
	vmopGroup      = "vmoperator.vmware.com"
)

// The kinds that a Kube holds.
var (
	KindNode             = Kind{"", "Node", "nodes"}
	KindPod              = Kind{"", "Pod", "pods"}
	KindPersistentVolume = Kind{"", "PersistentVolume", "persistentvolumes"}
	KindVolumeAttachment = Kind{"storage.k8s.io", "VolumeAttachment", "volumeattachments"}
	KindDeployment       = Kind{"apps", "Deployment", "deployments"}
	KindStatefulSet      = Kind{"apps", "StatefulSet", "statefulsets"}
	KindDaemonSet        = Kind{"apps", "DaemonSet", "daemonsets"}

	KindCluster           = Kind{clusterGroup, "Cluster", "clusters"}
	KindMachine           = Kind{clusterGroup, "Machine", "machines"}
	KindMachineSet        = Kind{clusterGroup, "MachineSet", "machinesets"}
	KindMachineDeployment = Kind{clusterGroup, "MachineDeployment", "machinedeployments"}
	KindHealthCheck       = Kind{clusterGroup, "MachineHealthCheck", "machinehealthchecks"}
	KindControlPlane      = Kind{"controlplane.cluster.x-k8s.io", "KubeadmControlPlane", "kubeadmcontrolplanes"}
	KindConfig            = Kind{bootstrapGroup, "KubeadmConfig", "kubeadmconfigs"}
	KindConfigTemplate    = Kind{bootstrapGroup, "KubeadmConfigTemplate", "kubeadmconfigtemplates"}

	KindVSphereCluster    = Kind{capvGroup, "VSphereCluster", "vsphereclusters"}
	KindVSphereVM         = Kind{capvGroup, "VSphereVM", "vspherevms"}
	KindVSphereMachine    = Kind{capvGroup, "VSphereMachine", "vspheremachines"}
	KindSupervisorMachine = Kind{"vmware." + capvGroup, "VSphereMachine", "vspheremachines"}

	KindVirtualMachine  = Kind{vmopGroup, "VirtualMachine", "virtualmachines"}
	KindImage           = Kind{vmopGroup, "VirtualMachineImage", "virtualmachineimages"}
	KindClusterImage    = Kind{vmopGroup, "ClusterVirtualMachineImage", "clustervirtualmachineimages"}
	KindSourceBinding   = Kind{vmopGroup, "ContentSourceBinding", "contentsourcebindings"}
	KindContentSource   = Kind{vmopGroup, "ContentSource", "contentsources"}
	KindLibraryProvider = Kind{vmopGroup, "ContentLibraryProvider", "contentlibraryproviders"}
	KindTanzuCluster    = Kind{"run.tanzu.vmware.com", "TanzuKubernetesCluster", "tanzukubernetesclusters"}
)

// Shelf is the place in a Kube where a reader puts one kind. Different shelves may be filled at the same time.
type Shelf struct {
	Kind Kind
	// Add redacts and normalises one JSON manifest of that API version, and replaces any object of the same name.
	Add func(version string, manifest []byte) error
	// AddFrom is Add for a manifest from a file.
	AddFrom func(origin Origin, version string, manifest []byte) error
	// State describes what the shelf holds now.
	State func() State
	// Close records that every object was added, or else why not.
	Close func(problem error)
}

// Shelves returns one Shelf for each kind.
func (k *Kube) Shelves() []Shelf {
	if k.Raw == nil {
		k.Raw = map[Kind]*RawList{}
	}
	views := k.views()
	for _, kind := range append(rawKinds(), k.Extras.Kinds...) {
		if !kind.Secret() && !slices.ContainsFunc(views, func(v view) bool { return v.kind.String() == kind.String() }) {
			views = append(views, view{kind: kind})
		}
	}
	shelves, fields := make([]Shelf, len(views)), redact.Keeping(k.Extras.Fields)
	for i, v := range views {
		shelves[i] = k.shelf(v, fields)
	}
	return shelves
}

func (k *Kube) views() []view {
	return []view{
		typed(KindNode, &k.Nodes, nodeManifest.view),
		typed(KindPod, &k.Pods, podManifest.view),
		typed(KindPersistentVolume, &k.PersistentVolumes, volumeManifest.view),
		typed(KindVolumeAttachment, &k.VolumeAttachments, attachmentManifest.view),
		typed(KindDeployment, &k.Deployments, workloadManifest.view),
		typed(KindStatefulSet, &k.StatefulSets, workloadManifest.view),
		typed(KindDaemonSet, &k.DaemonSets, workloadManifest.view),
		typed(KindCluster, &k.Clusters, clusterManifest.view),
		typed(KindMachine, &k.Machines, machineManifest.view),
		typed(KindMachineSet, &k.MachineSets, groupManifest.view),
		typed(KindMachineDeployment, &k.MachineDeployments, groupManifest.view),
		typed(KindHealthCheck, &k.HealthChecks, healthCheckManifest.view),
		typed(KindControlPlane, &k.ControlPlanes, controlPlaneManifest.view),
		typed(KindConfig, &k.Configs, configManifest.view),
		typed(KindConfigTemplate, &k.ConfigTemplates, templateManifest.view),
		typed(KindVSphereCluster, &k.VSphereClusters, infrastructureManifest.view),
		typed(KindVSphereVM, &k.VSphereVMs, infrastructureManifest.view),
		typed(KindVSphereMachine, &k.VSphereMachines, infrastructureManifest.view),
		typed(KindSupervisorMachine, &k.SupervisorMachines, infrastructureManifest.view),
		typed(KindVirtualMachine, &k.VirtualMachines, virtualMachineManifest.view),
		typed(KindImage, &k.Images, imageManifest.view),
		typed(KindClusterImage, &k.ClusterImages, imageManifest.view),
		typed(KindSourceBinding, &k.SourceBindings, linkManifest.view),
		typed(KindContentSource, &k.ContentSources, linkManifest.view),
		typed(KindLibraryProvider, &k.LibraryProviders, linkManifest.view),
		typed(KindTanzuCluster, &k.TanzuClusters, tanzuManifest.view),
	}
}

// view is the typed side of a Shelf.
type view struct {
	kind  Kind
	add   func(meta Meta, manifest []byte) error
	state func() State
	close func(problem error)
}

func typed[M any, T Object](kind Kind, objects *Objects[T], normalise func(M, Meta) T) view {
	add := func(meta Meta, data []byte) error {
		var manifest M
		if err := json.Unmarshal(data, &manifest); err != nil {
			return fmt.Errorf("read %s: %w", meta.Ref, err)
		}
		objects.put(normalise(manifest, meta))
		return nil
	}
	return view{kind: kind, add: add, state: objects.State, close: objects.Close}
}

func (k *Kube) shelf(v view, fields redact.Fields) Shelf {
	if k.Raw[v.kind] == nil {
		k.Raw[v.kind] = &RawList{}
	}
	raw := k.Raw[v.kind]
	if v.add == nil {
		v.add, v.close = func(Meta, []byte) error { return nil }, func(error) {}
	}
	addFrom := func(origin Origin, version string, data []byte) error {
		var common envelope
		data, err := fields.Object(v.kind.String(), plaintext.CleanJSON(data))
		if err == nil {
			err = json.Unmarshal(data, &common)
		}
		if err != nil {
			return fmt.Errorf("read a %s: %w", v.kind.Name, err)
		}
		meta := common.meta(v.kind, version)
		meta.Origin = origin
		if err := v.add(meta, data); err != nil {
			return err
		}
		raw.put(Raw{Meta: meta, JSON: data})
		return nil
	}
	return Shelf{
		Kind: v.kind, AddFrom: addFrom, State: raw.State,
		Add:   func(version string, data []byte) error { return addFrom(Origin{}, version, data) },
		Close: func(problem error) { raw.Close(problem); v.close(problem) },
	}
}

func (o *Objects[T]) put(item T) {
	if i, known := o.position(item.meta().Namespace, item.meta().Name); known {
		o.Items[i] = item
	} else {
		o.Items = slices.Insert(o.Items, i, item)
	}
}

// Close records that the list is complete, or else why not.
func (l *List[T]) Close(problem error) {
	l.Collected = problem == nil
	if problem != nil {
		l.Problem = plaintext.Line(redact.Text(plaintext.Clean(problem.Error())))
	}
}

// Close leaves the list incomplete if one of its objects lacks a value that a diagnosis goes by.
func (o *Objects[T]) Close(problem error) {
	if item, ok := o.Find(func(item T) bool { return item.meta().Redacted }); ok && problem == nil {
		problem = fmt.Errorf("%s has a redacted value", item.meta().Ref)
	}
	o.List.Close(problem)
}

// State is a List without its items.
type State struct {
	Count     int
	Collected bool
	Problem   string
}

// State describes the list.
func (l *List[T]) State() State {
	return State{Count: len(l.Items), Collected: l.Collected, Problem: l.Problem}
}
