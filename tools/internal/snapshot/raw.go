package snapshot

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Raw is an object's manifest, redacted. It stays encoded, because rules look inside few objects.
type Raw struct {
	Meta
	JSON []byte `json:"-"`
}

// RawList is every object of one kind.
type RawList struct {
	Objects[Raw]
	// Narrow means that the list is complete only in the one namespace that it shows.
	Narrow bool
	// SomeNamespaces means that nothing shows that it was listed in every namespace.
	SomeNamespaces bool
}

// Listed reports whether the kind was collected, and else why not.
func (k *Kube) Listed(kind Kind) State {
	for _, v := range k.views() {
		if v.kind == kind {
			return v.state()
		}
	}
	return State{}
}

// ListedEverywhere reports whether the kinds were collected in every namespace.
func (k *Kube) ListedEverywhere(kinds ...Kind) bool {
	return k.Namespace == "" && !slices.ContainsFunc(kinds, func(kind Kind) bool {
		return !k.Listed(kind).Collected || k.Raw[kind] != nil && k.Raw[kind].SomeNamespaces
	})
}

// The problems that show that there was nothing to collect.
var (
	// ErrNotServed is the problem of a kind that the cluster does not have.
	ErrNotServed = errors.New("not served")
	// ErrNoPod is the problem of the log of a controller that does not seem to run in the cluster.
	ErrNoPod = errors.New("no running pod was seen")
)

// NotServed reports whether the API server said that it has no such kind, to vrepro or to kubectl.
func (l *RawList) NotServed() bool {
	return l.Problem == ErrNotServed.Error() || strings.Contains(l.Problem, "the server doesn't have a resource type")
}

// Extras are kinds, logs and fields to keep besides the usual ones.
type Extras struct {
	Kinds []Kind
	Logs  []Controller
	// Fields are the paths of redact.Keeping.
	Fields []string
}

// ParseKind reads "Kind.group", and guesses the plural.
func ParseKind(text string) Kind {
	name, group, _ := strings.Cut(text, ".")
	plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: name})
	return Kind{Group: group, Name: name, Resource: plural.Resource}
}

// Secret reports whether the kind is one that is never read.
func (k Kind) Secret() bool { return k.Group == "" && k.Resource == "secrets" }

// AllKinds lists the usual kinds, and then the extra ones.
func (e Extras) AllKinds() []Kind {
	var kinds []Kind
	for _, shelf := range (&Kube{Extras: e}).Shelves() {
		kinds = append(kinds, shelf.Kind)
	}
	return kinds
}

// AllLogs lists the usual controllers, and then the extra ones.
func (e Extras) AllLogs() []Controller {
	all := Controllers()
	for _, controller := range e.Logs {
		if !slices.Contains(all, controller) {
			all = append(all, controller)
		}
	}
	return all
}

// KindEvent is the core group's Event.
var KindEvent = Kind{"", "Event", "events"}

// rawKinds have no typed view.
func rawKinds() []Kind {
	const admission, ipam = "admissionregistration.k8s.io", "ipam.cluster.x-k8s.io"
	return []Kind{
		KindEvent,
		{"", "PersistentVolumeClaim", "persistentvolumeclaims"},
		{"policy", "PodDisruptionBudget", "poddisruptionbudgets"},
		{"storage.k8s.io", "CSINode", "csinodes"},
		{admission, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations"},
		{admission, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations"},
		{capvGroup, "VSphereMachineTemplate", "vspheremachinetemplates"},
		{"vmware." + capvGroup, "VSphereMachineTemplate", "vspheremachinetemplates"},
		{"vmware." + capvGroup, "VSphereCluster", "vsphereclusters"},
		{ipam, "IPAddressClaim", "ipaddressclaims"},
		{ipam, "IPAddress", "ipaddresses"},
		{ipam, "InClusterIPPool", "inclusterippools"},
		{ipam, "GlobalInClusterIPPool", "globalinclusterippools"},
		{"cns.vmware.com", "CnsNodeVmAttachment", "cnsnodevmattachments"},
	}
}
