// Package component is what a simulated controller is written against.
package component

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

// Component is one program, such as a controller manager.
type Component struct {
	// Name is what scenarios call it, and names its link to vCenter.
	Name string
	// Namespace and Deployment are where it appears in its cluster. It runs while that Deployment has a
	// running pod, and starts afresh with each new one.
	Namespace, Deployment string
	// Static makes it a part of the control plane, which always runs. Deployment then names its static pod.
	Static bool
	// AfterCloudProvider keeps its pod off a Node until the cloud provider has initialised that.
	AfterCloudProvider bool
	// Containers each have a log. Env.Log is the first one's.
	Containers []string
	// FieldManager defaults to the first container's name.
	FieldManager string
	// Releases are the named sets of behaviour, oldest first. The last is the default. Each must be a valid
	// image tag.
	Releases []string
	// Decisions are where its releases, and those that a scenario defines, can differ.
	Decisions []Decision
	// ConfigSecret names the Secret, in Namespace, that holds its vCenter account and thumbprint, if it has one.
	ConfigSecret string
	// TrustsAnyVCenter makes it accept any certificate if it is given no thumbprint.
	TrustsAnyVCenter bool
	// Inferred says what is modelled without upstream's source, if anything is.
	Inferred string
	// Start registers controllers and steps. It must not write, call vCenter or yield. All that it builds is lost
	// at a restart or a fork, so whatever must last belongs in API objects or vCenter.
	Start func(*Env) error

	custom []fixtures.CustomRelease
}

const (
	// ManagementName is the Name of the management cluster or Supervisor.
	ManagementName = "management"
	// WorkloadName stands for a workload cluster where none is named.
	WorkloadName = "workload"
)

// Cluster is one control plane of a world.
type Cluster struct {
	// Key names a workload cluster's Cluster object. It is zero for the management cluster.
	Key client.ObjectKey
	// Address is the control plane's simulated virtual IP, by which guests find it. Nothing dials it.
	Address    string
	Mirror     *kube.Mirror
	Heartbeats *Heartbeats
	// Etcd is a workload cluster's member list.
	Etcd Etcd
	// Endpoint says whether its API server answers.
	Endpoint Endpoint
}

// Name is "management", or a workload cluster's "namespace/name".
func (c *Cluster) Name() string {
	if c.Key == (client.ObjectKey{}) {
		return ManagementName
	}
	return c.Key.String()
}

// The management cluster calls vm-operator's validating webhook under this name and path.
const (
	VirtualMachineWebhookName = "default.validating.virtualmachine.vmoperator.vmware.com"
	VirtualMachineWebhookPath = "/default-validate-vmoperator-vmware-com-v1alpha1-virtualmachine"
)

// ValidatedByCAPV lists the kinds, in lower case, whose updates go through CAPV's webhooks.
func ValidatedByCAPV() []string {
	return []string{"vspherevm", "vspheremachine", "vspheremachinetemplate"}
}

// CAPVWebhookPath is where CAPV validates one of those kinds.
func CAPVWebhookPath(kind string) string {
	return "/validate-infrastructure-cluster-x-k8s-io-v1beta1-" + kind
}

// The guestinfo keys through which a provider hands a VM to its guest.
const (
	// UserDataKey holds the bootstrap data, and MetadataKey the host name and the network. Both are cloud-init's.
	UserDataKey = "guestinfo.userdata"
	MetadataKey = "guestinfo.metadata"
	// EncodingSuffix makes the key that says how another's value is encoded.
	EncodingSuffix = ".encoding"
	// ImageKey holds the name of the template or image. It stands in for the contents of the root disk.
	ImageKey = "guestinfo.image"
)
