package steps

import (
	"maps"
	"reflect"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// What only controllers write. Whatever upstream documents for operators, such as the out-of-service taint or the
// paused annotation, is left out.
var (
	madeByControllers = regexp.MustCompile(`^(events|nodes|csinodes|volumeattachments|cnsnodevmattachments|vspherevms|virtualmachineimages|ipaddresses)$`)
	// Support articles do have operators delete the others.
	removedByControllers = regexp.MustCompile(`^(csinodes|virtualmachineimages|ipaddresses)$`)

	controllersTaint = regexp.MustCompile(`^node\.(cloudprovider\.kubernetes\.io/|cluster\.x-k8s\.io/|` +
		`kubernetes\.io/(not-ready|unreachable|unschedulable|network-unavailable|\w+-pressure)$)`)
	controllersLabel      = regexp.MustCompile(`^(machine-template-hash|pod-template-hash|controller-revision-hash|cluster\.x-k8s\.io/set-name)$`)
	controllersAnnotation = regexp.MustCompile(`^(cluster\.x-k8s\.io/(machine$|owner-|cloned-from-|\w+-from-machine$)|machinedeployment\.clusters\.x-k8s\.io/|` +
		`controlplane\.cluster\.x-k8s\.io/(remediation-|kubeadm-cluster-configuration$)|` +
		`deployment\.kubernetes\.io/|pv\.kubernetes\.io/(bind-completed|bound-by-controller)$|volume\.kubernetes\.io/selected-node$|` +
		`csi\.volume\.kubernetes\.io/nodeid$|volumes\.kubernetes\.io/controller-managed-attach-detach$)`)
	controllersFinalizer = regexp.MustCompile(`^(external-attacher/|([\w.-]+\.)?(cluster\.x-k8s\.io|vmware\.com|kubernetes\.io)(/|$))`)
)

// write is one change of an object. before is nil for a creation, and after for a deletion.
type write struct {
	resource      string
	before, after map[string]any
}

// forgeries says what in the write was a controller's to do.
func (w write) forgeries() (deeds []string) {
	note := func(applies bool, deed string) {
		if applies {
			deeds = append(deeds, deed+" "+w.resource)
		}
	}
	if w.after == nil {
		note(removedByControllers.MatchString(w.resource), "deletes")
		return deeds
	}
	if note(w.before == nil && madeByControllers.MatchString(w.resource), "creates"); deeds != nil {
		return deeds
	}
	before, after := &unstructured.Unstructured{Object: w.before}, &unstructured.Unstructured{Object: w.after}
	changed := func(path ...string) bool { return !reflect.DeepEqual(at(w.before, path...), at(w.after, path...)) }
	// A write to the object itself may have its status converted or defaulted.
	note(w.before != nil && changed("status") && !changed("spec") && !changed("metadata", "labels") && !changed("metadata", "annotations") &&
		!changed("metadata", "finalizers"), "writes the status of")
	note(changed("spec", "providerID"), "changes spec.providerID of")
	note(changed("spec", "biosUUID"), "changes spec.biosUUID of")
	note(w.before != nil && changed("spec", "bootstrap", "dataSecretName"), "changes spec.bootstrap.dataSecretName of")
	note(w.resource == "secrets" && changed("data") && slices.ContainsFunc(keysAt(w.before, "kind", "metadata", "ownerReferences"), generatesSecrets), "changes generated")

	for _, key := range differences(keysAt(w.before, "key", "spec", "taints"), keysAt(w.after, "key", "spec", "taints")) {
		note(controllersTaint.MatchString(key), "changes the taint "+key+" of")
	}
	for _, key := range changedKeys(before.GetLabels(), after.GetLabels()) {
		note(controllersLabel.MatchString(key), "changes the label "+key+" of")
	}
	for _, key := range changedKeys(before.GetAnnotations(), after.GetAnnotations()) {
		// Upstream has operators remove this one after a renewal.
		setsExpiry := key == clusterv1.MachineCertificatesExpiryDateAnnotation && after.GetAnnotations()[key] != ""
		note(setsExpiry || controllersAnnotation.MatchString(key), "changes the annotation "+key+" of")
	}
	// Operators do remove finalizers, and restores lose owners. The API server gives a new claim or volume its finalizer.
	for _, finalizer := range added(before.GetFinalizers(), after.GetFinalizers()) {
		note(w.before != nil && controllersFinalizer.MatchString(finalizer), "adds the finalizer "+finalizer+" to")
	}
	note(len(added(keysAt(w.before, "name", "metadata", "ownerReferences"), keysAt(w.after, "name", "metadata", "ownerReferences"))) > 0, "sets an owner of")
	return deeds
}

func generatesSecrets(ownerKind string) bool {
	return ownerKind == "KubeadmConfig" || ownerKind == "KubeadmControlPlane"
}

func at(object map[string]any, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(object, path...)
	return value
}

// keysAt returns one field of each item of a list.
func keysAt(object map[string]any, field string, path ...string) (keys []string) {
	items, _ := at(object, path...).([]any)
	for _, item := range items {
		fields, _ := item.(map[string]any)
		if key, ok := fields[field].(string); ok {
			keys = append(keys, key)
		}
	}
	return keys
}

func added(before, after []string) []string {
	return slices.DeleteFunc(slices.Clone(after), func(item string) bool { return slices.Contains(before, item) })
}

func differences(before, after []string) []string {
	return slices.Concat(added(before, after), added(after, before))
}

func changedKeys(before, after map[string]string) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool {
		old, had := before[key]
		value, has := after[key]
		return had == has && old == value
	})
}
