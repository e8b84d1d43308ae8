package sim

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/object"
	"github.com/vrepro/vrepro/internal/sim/blueprint"
)

// Declared removes, in place, the objects of a network plugin that the cluster's shape does not name. What a scenario says of
// "all pods" is about those that its author knows of.
func (w *World) Declared(cluster string, objects []map[string]any) []map[string]any {
	i := slices.IndexFunc(w.shape.Clusters, func(c fixtures.Cluster) bool { return cluster == Workload || cluster == c.Key() })
	if i < 0 || w.shape.Clusters[i].NetworkPlugin != "" {
		return objects
	}
	return slices.DeleteFunc(objects, func(o map[string]any) bool {
		fields := object.Fields(o)
		return fields.Text("metadata", "namespace") == metav1.NamespaceSystem && strings.HasPrefix(fields.Text("metadata", "name"), blueprint.DefaultNetworkPlugin)
	})
}
