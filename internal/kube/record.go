package kube

import (
	"fmt"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Record is one state of one object, in virtual time. It is shared, and must not be changed.
type Record struct {
	// Object is typed if the scheme knows its kind.
	Object client.Object
	// Fields is the object as stored, unmodelled fields included, with no resource version.
	Fields map[string]any

	key      string
	revision int64
	// stamped maps each managedFields entry to the time that it has in etcd.
	stamped map[string]any
}

// Kind returns the kind and version that the object is stored as.
func (r *Record) Kind() schema.GroupVersionKind { return r.Object.GetObjectKind().GroupVersionKind() }

// decode reads a stored object. previous is its last state, if it has one.
func (m *Mirror) decode(key string, stored []byte, revision int64, previous *Record) (*Record, error) {
	r := &Record{key: key, revision: revision, stamped: map[string]any{}}
	if err := json.Unmarshal(shiftTimes(stored, -m.Offset()), &r.Fields); err != nil {
		return nil, fmt.Errorf("decoding %s: %w", key, err)
	}
	generic := &unstructured.Unstructured{Object: r.Fields}
	if previous == nil || previous.Object.GetUID() != generic.GetUID() {
		previous = &Record{Object: &metav1.PartialObjectMetadata{}}
	}
	r.restamp(previous, m.clock())

	r.Object = generic.DeepCopy()
	if typed, err := m.plane.Scheme.New(generic.GroupVersionKind()); err == nil {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(r.Fields, typed); err != nil {
			return nil, fmt.Errorf("decoding %s: %w", key, err)
		}
		r.Object = typed.(client.Object)
	}
	r.Object.SetResourceVersion(strconv.FormatInt(revision, 10))
	return r, nil
}

// restamp replaces the times that the API server took from the wall clock.
func (r *Record) restamp(previous *Record, now time.Time) {
	object := &unstructured.Unstructured{Object: r.Fields}
	created := previous.Object.GetCreationTimestamp()
	if created.IsZero() {
		created.Time = now
	}
	object.SetCreationTimestamp(created)

	if object.GetDeletionTimestamp() != nil {
		requested := now
		if before := previous.Object.GetDeletionTimestamp(); before != nil {
			requested = before.Add(-gracePeriod(previous.Object))
		}
		object.SetDeletionTimestamp(&metav1.Time{Time: requested.Add(gracePeriod(object))})
	}

	stamp := now.UTC().Format(time.RFC3339)
	owners := entriesByID(previous.Fields, "metadata", "managedFields", managerID)
	for id, entry := range entriesByID(r.Fields, "metadata", "managedFields", managerID) {
		r.stamped[id] = entry["time"]
		if before, ok := owners[id]; ok && (previous.stamped[id] == entry["time"] || before["time"] == entry["time"]) {
			entry["time"] = before["time"]
		} else {
			entry["time"] = stamp
		}
	}

	if status, ok := r.Fields["status"].(map[string]any); ok && object.GetKind() == "PersistentVolume" {
		status["lastPhaseTransitionTime"] = stamp
		if before, ok := previous.Fields["status"].(map[string]any); ok && before["phase"] == status["phase"] {
			status["lastPhaseTransitionTime"] = before["lastPhaseTransitionTime"]
		}
	}

	if object.GetKind() == "PodDisruptionBudget" {
		r.restampEvictions(previous, stamp)
	}

	if object.GetKind() == "Pod" {
		conditions := entriesByID(previous.Fields, "status", "conditions", conditionID)
		for id, condition := range entriesByID(r.Fields, "status", "conditions", conditionID) {
			// Binding and eviction set these two.
			if id != "PodScheduled/True" && id != "DisruptionTarget/True" {
				continue
			}
			condition["lastTransitionTime"] = stamp
			if before, ok := conditions[id]; ok {
				condition["lastTransitionTime"] = before["lastTransitionTime"]
			}
		}
	}
}

// restampEvictions replaces the times that an eviction leaves in a disruption budget.
func (r *Record) restampEvictions(previous *Record, stamp string) {
	value, _, _ := unstructured.NestedFieldNoCopy(r.Fields, "status", "disruptedPods")
	evicted, _ := value.(map[string]any)
	for pod := range evicted {
		evicted[pod] = stamp
		if before, ok, _ := unstructured.NestedString(previous.Fields, "status", "disruptedPods", pod); ok {
			evicted[pod] = before
		}
	}
	conditions := entriesByID(previous.Fields, "status", "conditions", conditionID)
	for id, condition := range entriesByID(r.Fields, "status", "conditions", conditionID) {
		condition["lastTransitionTime"] = stamp
		if before, ok := conditions[id]; ok {
			condition["lastTransitionTime"] = before["lastTransitionTime"]
		}
	}
}

func gracePeriod(object metav1.Object) time.Duration {
	if seconds := object.GetDeletionGracePeriodSeconds(); seconds != nil {
		return time.Duration(*seconds) * time.Second
	}
	return 0
}

func managerID(e map[string]any) string {
	return fmt.Sprint(e["manager"], "/", e["operation"], "/", e["subresource"], "/", e["apiVersion"])
}

func conditionID(e map[string]any) string { return fmt.Sprint(e["type"], "/", e["status"]) }

func entriesByID(fields map[string]any, section, list string, id func(map[string]any) string) map[string]map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(fields, section, list)
	items, _ := value.([]any)
	entries := make(map[string]map[string]any, len(items))
	for _, item := range items {
		if entry, ok := item.(map[string]any); ok {
			entries[id(entry)] = entry
		}
	}
	return entries
}

// rewritten returns the record as it is after the mirror itself has stored it.
func (r *Record) rewritten(revision int64) *Record {
	next := &Record{Object: r.Object.DeepCopyObject().(client.Object), Fields: r.Fields, key: r.key, revision: revision, stamped: map[string]any{}}
	next.Object.SetResourceVersion(strconv.FormatInt(revision, 10))
	for id, entry := range entriesByID(r.Fields, "metadata", "managedFields", managerID) {
		next.stamped[id] = entry["time"]
	}
	return next
}
