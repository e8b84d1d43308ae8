package snapshot

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/plaintext"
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

// Kinds lists those that a Kube holds.
func Kinds() []Kind {
	var kinds []Kind
	for _, shelf := range new(Kube).Shelves() {
		kinds = append(kinds, shelf.Kind)
	}
	return kinds
}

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
	// Add normalises one JSON manifest of that API version, and replaces any object of the same name.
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
	return []Shelf{
		shelf(KindNode, &k.Nodes, nodeManifest.view),
		shelf(KindPod, &k.Pods, podManifest.view),
		shelf(KindPersistentVolume, &k.PersistentVolumes, volumeManifest.view),
		shelf(KindVolumeAttachment, &k.VolumeAttachments, attachmentManifest.view),
		shelf(KindDeployment, &k.Deployments, workloadManifest.view),
		shelf(KindStatefulSet, &k.StatefulSets, workloadManifest.view),
		shelf(KindDaemonSet, &k.DaemonSets, workloadManifest.view),
		shelf(KindCluster, &k.Clusters, clusterManifest.view),
		shelf(KindMachine, &k.Machines, machineManifest.view),
		shelf(KindMachineSet, &k.MachineSets, groupManifest.view),
		shelf(KindMachineDeployment, &k.MachineDeployments, groupManifest.view),
		shelf(KindHealthCheck, &k.HealthChecks, healthCheckManifest.view),
		shelf(KindControlPlane, &k.ControlPlanes, controlPlaneManifest.view),
		shelf(KindConfig, &k.Configs, configManifest.view),
		shelf(KindConfigTemplate, &k.ConfigTemplates, templateManifest.view),
		shelf(KindVSphereCluster, &k.VSphereClusters, infrastructureManifest.view),
		shelf(KindVSphereVM, &k.VSphereVMs, infrastructureManifest.view),
		shelf(KindVSphereMachine, &k.VSphereMachines, infrastructureManifest.view),
		shelf(KindSupervisorMachine, &k.SupervisorMachines, infrastructureManifest.view),
		shelf(KindVirtualMachine, &k.VirtualMachines, virtualMachineManifest.view),
		shelf(KindImage, &k.Images, imageManifest.view),
		shelf(KindClusterImage, &k.ClusterImages, imageManifest.view),
		shelf(KindSourceBinding, &k.SourceBindings, linkManifest.view),
		shelf(KindContentSource, &k.ContentSources, linkManifest.view),
		shelf(KindLibraryProvider, &k.LibraryProviders, linkManifest.view),
		shelf(KindTanzuCluster, &k.TanzuClusters, tanzuManifest.view),
	}
}

func shelf[M any, T Object](kind Kind, objects *Objects[T], view func(M, Meta) T) Shelf {
	addFrom := func(origin Origin, version string, data []byte) error {
		data = plaintext.CleanJSON(data)
		var common envelope
		var manifest M
		if err := json.Unmarshal(data, &common); err != nil {
			return fmt.Errorf("read a %s: %w", kind.Name, err)
		}
		meta := common.meta(kind, version)
		meta.Origin = origin
		if err := json.Unmarshal(data, &manifest); err != nil {
			return fmt.Errorf("read %s: %w", meta.Ref, err)
		}
		if i, known := objects.position(meta.Namespace, meta.Name); known {
			objects.Items[i] = view(manifest, meta)
		} else {
			objects.Items = slices.Insert(objects.Items, i, view(manifest, meta))
		}
		return nil
	}
	add := func(version string, data []byte) error { return addFrom(Origin{}, version, data) }
	return Shelf{Kind: kind, Add: add, AddFrom: addFrom, State: objects.State, Close: objects.Close}
}

// Close records that the list is complete, or else why not.
func (l *List[T]) Close(problem error) {
	l.Collected = problem == nil
	if problem != nil {
		l.Problem = plaintext.Line(problem.Error())
	}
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
