// Package facts reduces a world to counted statements, such as "workload Pod(db) has condition Ready=True". They have no
// names or times in them, which a real controller draws at random, so two runs can be compared.
package facts

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/vrepro/vrepro/internal/sim"
)

// Counts says how often each statement holds.
type Counts map[string]int

// LeftOut picks objects that are not to be described. Events and Leases never are.
type LeftOut func(kind, name string) bool

// IsKubeconfig picks the Secrets that a world makes ahead of the control plane, which may never come to own them.
func IsKubeconfig(kind, name string) bool {
	return kind == "Secret" && strings.HasSuffix(name, "-kubeconfig")
}

// Of describes a world's objects, VMs and disks as they are now.
func Of(world *sim.World) Counts {
	f, inventory := OfObjects(world, IsKubeconfig), world.VCenter().Inventory()
	for _, vm := range inventory.VMs {
		if !vm.Template {
			f["VM exists"]++
		}
		if vm.PoweredOn {
			f["VM is powered on"]++
		}
	}
	for range inventory.Disks {
		f["disk exists"]++
	}
	return f
}

// OfObjects is Of without vCenter.
func OfObjects(world *sim.World, leftOut LeftOut) Counts {
	f, clusters := Counts{}, []string{sim.Management}
	for _, cluster := range world.Shape().Clusters {
		// A deleted cluster's objects stay as they chanced to be when its API server went, and nobody can read them.
		if !slices.ContainsFunc(world.Timeline(), func(e sim.Event) bool { return e.Verb == "remove" && e.Kind == "Cluster" && e.Name == cluster.Key() }) {
			clusters = append(clusters, cluster.Key())
		}
	}
	for _, cluster := range clusters {
		objects, _ := world.Objects(cluster) // The world has each of these.
		for _, fields := range objects {
			if o := (object{unstructured.Unstructured{Object: fields}, cluster}); o.described(leftOut) {
				for _, state := range o.states() {
					f[o.subject()+" "+state]++
				}
			}
		}
	}
	return f
}

// AddRemovals says what each removed object had, and whether it went before its owners. These facts are not counted.
func (f Counts) AddRemovals(timeline []sim.Event, leftOut LeftOut) {
	had, removedAt := map[types.UID][]string{}, map[types.UID]int{}
	var removed []object
	for i, event := range timeline {
		o := object{unstructured.Unstructured{Object: event.Before}, event.Where}
		if event.Before == nil || !o.described(leftOut) {
			continue
		}
		had[o.GetUID()] = slices.Concat(had[o.GetUID()], o.holders(), o.disruption())
		if event.Verb == "remove" {
			removed, removedAt[o.GetUID()] = append(removed, o), i
		}
	}
	for _, o := range removed {
		subject := "removed " + o.subject()
		f[subject] = 1
		for _, what := range had[o.GetUID()] {
			f[subject+" had "+what] = 1
		}
		for _, owner := range o.GetOwnerReferences() {
			if at, gone := removedAt[owner.UID]; gone && at < removedAt[o.GetUID()] {
				f[subject+" went after its "+owner.Kind] = 1
			} else if gone {
				f[subject+" went before its "+owner.Kind] = 1
			}
		}
	}
}

// Differing lists, in order, the statements that two runs count differently.
func Differing(a, b Counts) []string {
	all := Counts{}
	maps.Copy(all, a)
	maps.Copy(all, b)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(fact string) bool { return a[fact] == b[fact] })
}

type object struct {
	unstructured.Unstructured
	cluster string
}

func (o object) described(leftOut LeftOut) bool {
	kind := o.GetKind()
	return kind != "Event" && kind != "Lease" && (leftOut == nil || !leftOut(kind, o.GetName()))
}

func (o object) subject() string {
	subject := sim.Workload + " " + o.GetKind()
	if o.cluster == sim.Management {
		subject = sim.Management + " " + o.GetKind()
	}
	if app := o.GetLabels()["app"]; app != "" {
		subject += "(" + app + ")"
	}
	return subject
}

func (o object) states() []string {
	states := []string{"exists"}
	if o.GetDeletionTimestamp() != nil {
		states = append(states, "is being deleted")
	}
	if phase, _, _ := unstructured.NestedString(o.Object, "status", "phase"); phase != "" {
		states = append(states, "is in phase "+phase)
	}
	for _, holder := range o.holders() {
		states = append(states, "has "+holder)
	}
	for _, condition := range o.list("status", "conditions") {
		states = append(states, "has "+describeCondition(condition))
	}
	for _, taint := range o.list("spec", "taints") {
		states = append(states, fmt.Sprintf("has taint %s:%s", taint["key"], taint["effect"]))
	}
	return states
}

// holders are its owners and finalizers.
func (o object) holders() (holders []string) {
	controller := metav1.GetControllerOf(&o)
	for _, owner := range o.GetOwnerReferences() {
		if controller != nil && controller.UID == owner.UID {
			holders = append(holders, "controller "+owner.Kind)
		} else {
			holders = append(holders, "owner "+owner.Kind)
		}
	}
	for _, finalizer := range o.GetFinalizers() {
		holders = append(holders, "finalizer "+finalizer)
	}
	return holders
}

// disruption says who ended a pod. An object's other conditions change too fast to compare while it is deleted.
func (o object) disruption() (found []string) {
	for _, condition := range o.list("status", "conditions") {
		if condition["type"] == "DisruptionTarget" {
			found = append(found, describeCondition(condition))
		}
	}
	return found
}

func describeCondition(condition map[string]any) string {
	reason, _ := condition["reason"].(string)
	return strings.TrimSuffix(fmt.Sprintf("condition %s=%s/%s", condition["type"], condition["status"], reason), "/")
}

func (o object) list(path ...string) (entries []map[string]any) {
	value, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
	items, _ := value.([]any)
	for _, item := range items {
		if entry, ok := item.(map[string]any); ok {
			entries = append(entries, entry)
		}
	}
	return entries
}
