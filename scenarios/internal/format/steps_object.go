package format

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vrepro/vrepro/internal/expr"
	"github.com/vrepro/vrepro/internal/suggest"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
)

// ObjectSteps write Kubernetes objects.
type ObjectSteps struct {
	// Create creates an object.
	Create *Manifest `json:"create,omitempty"`
	// Apply applies an object on the server side, by force.
	Apply *Manifest `json:"apply,omitempty"`
	// Patch patches the matching objects.
	Patch *Patch `json:"patch,omitempty"`
	// Delete deletes the matching objects, and does not wait.
	Delete *Delete `json:"delete,omitempty"`
}

// Manifest is a whole object.
type Manifest struct {
	// In is management (the default), workload, or a cluster's namespace/name.
	In string `json:"in,omitempty"`
	// As is the field manager. The default is kubectl.
	As     string `json:"as,omitempty"`
	Object Value  `json:"object"`
}

// Target selects objects. A step fails if it selects none.
type Target struct {
	// In is management (the default), workload, or a cluster's namespace/name.
	In string `json:"in,omitempty"`
	// Resource is a plural name, such as machines.
	Resource string `json:"resource"`
	// Namespace defaults to all.
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	// Where is a CEL condition about self.
	Where string `json:"where,omitempty"`
	// Limit takes only the first few, by name.
	Limit int `json:"limit,omitempty"`
}

// Patch has either merge or json.
type Patch struct {
	Target
	// Version is the API version to write through, such as v1beta1. The default is the stored one.
	Version string `json:"version,omitempty"`
	// Status patches the status subresource.
	Status bool `json:"status,omitempty"`
	// As is the field manager. The default is kubectl.
	As string `json:"as,omitempty"`
	// Merge is a JSON merge patch.
	Merge Value `json:"merge,omitempty"`
	// JSON is a list of JSON patch operations.
	JSON Value `json:"json,omitempty"`
	// DropManager removes the managedFields entries of this field manager.
	DropManager string `json:"dropManager,omitempty"`
}

// Delete deletes objects.
type Delete struct {
	Target
	// Force gives no grace period.
	Force bool `json:"force,omitempty"`
}

func (v *validator) objectStep(path string, s ObjectSteps) {
	switch {
	case s.Create != nil:
		v.manifest(path, *s.Create)
	case s.Apply != nil:
		v.manifest(path, *s.Apply)
	case s.Patch != nil:
		v.patch(path, *s.Patch)
	case s.Delete != nil:
		v.target(path, s.Delete.Target)
	}
}

func (v *validator) manifest(path string, m Manifest) {
	v.in(path, m.In)
	var header metav1.PartialObjectMetadata
	err := json.Unmarshal(m.Object, &header)
	v.require(path+".object", err == nil && header.APIVersion != "" && header.Kind != "" && header.Name != "",
		"an object needs apiVersion, kind and metadata.name, and its labels and annotations must be text")
}

func (v *validator) target(path string, t Target) {
	v.in(path, t.In)
	v.check(path+".resource", suggest.Check("resource", t.Resource, expr.Resources()))
	v.require(path+".limit", t.Limit >= 0, "limit cannot be negative")
	if t.Where != "" {
		v.condition(path+".where", t.Where)
	}
}

func (v *validator) patch(path string, p Patch) {
	v.target(path, p.Target)
	v.require(path, count(p.Merge != nil, p.JSON != nil, p.DropManager != "") == 1, `patch needs one of "merge", "json" and "dropManager"`)
	v.require(path+".merge", p.Merge == nil || p.Merge[0] == '{', "merge must be a mapping")
	if p.JSON != nil {
		_, err := jsonpatch.DecodePatch(p.JSON)
		v.require(path+".json", err == nil, "json must be a list of operations, each with op and path")
	}
}
