// Package workspace stands for a kubebuilder project of your own. It knows nothing of vrepro.
package workspace

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// AddToScheme registers the types.
func AddToScheme(scheme *runtime.Scheme) error {
	version := schema.GroupVersion{Group: "example.vrepro.dev", Version: "v1"}
	scheme.AddKnownTypes(version, &Workspace{}, &WorkspaceList{})
	metav1.AddToGroupVersion(scheme, version)
	return nil
}

// Workspace has one ConfigMap, and is deleted when its lifetime is over.
type Workspace struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   Spec   `json:"spec"`
	Status Status `json:"status,omitzero"`
}

// Spec is what its user asks for.
type Spec struct {
	Lifetime metav1.Duration `json:"lifetime,omitzero"`
}

// Status is what the reconciler reports.
type Status struct {
	Phase      string             `json:"phase,omitempty"`
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// WorkspaceList is a list of Workspaces.
type WorkspaceList struct { //nolint:revive // The type's name is the kind.
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Workspace `json:"items"`
}

// DeepCopyObject implements runtime.Object.
func (w *Workspace) DeepCopyObject() runtime.Object {
	copied := *w
	copied.ObjectMeta, copied.Status.Conditions = *w.DeepCopy(), slices.Clone(w.Status.Conditions)
	return &copied
}

// DeepCopyObject implements runtime.Object.
func (l *WorkspaceList) DeepCopyObject() runtime.Object {
	copied := &WorkspaceList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for _, item := range l.Items {
		copied.Items = append(copied.Items, *item.DeepCopyObject().(*Workspace))
	}
	return copied
}
