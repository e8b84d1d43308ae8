package snapshot

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vrepro/vrepro/tools/internal/redact"
)

// Ref names an object, in the API version in which it was read.
type Ref struct {
	Kind      Kind
	Version   string
	Namespace string
	Name      string
}

// Key is "namespace/name", or the name alone if the object is cluster-scoped.
func (r Ref) Key() string {
	if r.Namespace == "" {
		return r.Name
	}
	return r.Namespace + "/" + r.Name
}

// String is "Kind namespace/name".
func (r Ref) String() string { return r.Kind.Name + " " + r.Key() }

// Origin is where something starts in a file. It is zero for what was read from a live site.
type Origin struct {
	// File is the path given, continued by the path inside each archive.
	File string
	Line int
	// Bundle means that vrepro or its script wrote the file.
	Bundle bool
}

// Object is any normalised API object.
type Object interface{ meta() Meta }

// Meta is what all objects have.
type Meta struct {
	Ref
	Origin     Origin
	UID        string
	Generation int64
	Created    time.Time
	// Deleted is zero unless the object is being deleted.
	Deleted     time.Time
	Labels      map[string]string
	Annotations map[string]string
	Owners      []metav1.OwnerReference
	// Conditions holds those of every API generation, the current one first.
	Conditions []Condition
	// Redacted means that a field of the normalised object is empty because its value was redacted.
	Redacted bool
}

// Condition is a status condition.
type Condition struct {
	Type     string    `json:"type"`
	Status   string    `json:"status"`
	Severity string    `json:"severity"`
	Reason   string    `json:"reason"`
	Message  string    `json:"message"`
	Since    time.Time `json:"lastTransitionTime"`
}

func (m Meta) meta() Meta { return m }

// known returns nothing for a redacted value, and records that.
func (m *Meta) known(value string) string {
	if strings.Contains(value, redact.Mark) {
		m.Redacted = true
		return ""
	}
	return value
}

// Deleting reports whether the object's deletion has been asked for.
func (m Meta) Deleting() bool { return !m.Deleted.IsZero() }

// ClusterKey is the "namespace/name" of the Cluster that the object is part of, or empty.
func (m Meta) ClusterKey() string {
	for _, name := range []string{
		m.Labels["cluster.x-k8s.io/cluster-name"],
		m.Labels["capv.vmware.com/cluster.name"],
		m.Labels["capw.vmware.com/cluster.name"],
		m.Owner(KindCluster),
	} {
		if name != "" {
			return m.Namespace + "/" + name
		}
	}
	return ""
}

// Pool is the name of the topology's worker pool that the object is part of, or empty.
func (m Meta) Pool() string { return m.Labels["topology.cluster.x-k8s.io/deployment-name"] }

// Owner is the name of the object's owner of that kind, or empty.
func (m Meta) Owner(kind Kind) string {
	for _, owner := range m.Owners {
		if owner.Kind == kind.Name {
			return owner.Name
		}
	}
	return ""
}

// Annotated reports whether the annotation is present, whatever its value.
func (m Meta) Annotated(key string) bool {
	_, ok := m.Annotations[key]
	return ok
}

// Condition returns the condition of that type, if it has that status.
func (m Meta) Condition(conditionType, status string) (Condition, bool) {
	return m.firstCondition(func(c Condition) bool { return c.Type == conditionType && c.Status == status })
}

// Because returns the first condition that gives that reason.
func (m Meta) Because(reason string) (Condition, bool) {
	return m.firstCondition(func(c Condition) bool { return c.Reason == reason })
}

func (m Meta) firstCondition(match func(Condition) bool) (Condition, bool) {
	return List[Condition]{Items: m.Conditions}.Find(match)
}

type conditionList struct {
	Conditions []Condition `json:"conditions"`
}

// envelope is the part of a manifest that does not depend on its kind.
type envelope struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Status   struct {
		conditionList
		V1Beta2    conditionList `json:"v1beta2"`
		Deprecated struct {
			V1Beta1 conditionList `json:"v1beta1"`
		} `json:"deprecated"`
	} `json:"status"`
}

func (e envelope) meta(kind Kind, version string) Meta {
	m := Meta{
		Ref:         Ref{Kind: kind, Version: version, Namespace: e.Metadata.Namespace, Name: e.Metadata.Name},
		UID:         string(e.Metadata.UID),
		Generation:  e.Metadata.Generation,
		Created:     e.Metadata.CreationTimestamp.Time,
		Labels:      e.Metadata.Labels,
		Annotations: e.Metadata.Annotations,
		Owners:      e.Metadata.OwnerReferences,
		Conditions:  slices.Concat(e.Status.Conditions, e.Status.V1Beta2.Conditions, e.Status.Deprecated.V1Beta1.Conditions),
	}
	if e.Metadata.DeletionTimestamp != nil {
		m.Deleted = e.Metadata.DeletionTimestamp.Time
	}
	return m
}

// named is a reference, in any of the shapes that the APIs give one.
type named struct {
	Name string `json:"name"`
}
