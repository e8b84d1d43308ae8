package diagnose

import (
	"strings"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// A rule builds these indexes once, so that its time grows with the evidence and not with its square.

func groupBy[T any, K comparable](items []T, key func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, item := range items {
		k := key(item)
		groups[k] = append(groups[k], item)
	}
	return groups
}

func byCluster[T interface{ ClusterKey() string }](items []T) map[string][]T {
	return groupBy(items, T.ClusterKey)
}

// distinct keeps the first of equal items.
func distinct[T comparable](items []T) []T {
	var kept []T
	seen := map[T]bool{}
	for _, item := range items {
		if !seen[item] {
			seen[item] = true
			kept = append(kept, item)
		}
	}
	return kept
}

type kubeIndex map[string]*snapshot.Kube

func indexKubes(kubes []*snapshot.Kube) kubeIndex {
	index := kubeIndex{}
	for _, kube := range kubes {
		if index[kube.Name] == nil {
			index[kube.Name] = kube
		}
	}
	return index
}

// named has nothing collected if that cluster was not read.
func (index kubeIndex) named(name string) *snapshot.Kube {
	if kube := index[name]; kube != nil {
		return kube
	}
	return &snapshot.Kube{Name: name}
}

// nodeKey names a Node, whose name may repeat across clusters.
type nodeKey struct{ cluster, node string }

func attachmentsByNode(kubes []*snapshot.Kube) map[nodeKey][]snapshot.VolumeAttachment {
	attachments := map[nodeKey][]snapshot.VolumeAttachment{}
	for _, kube := range kubes {
		for _, attachment := range kube.VolumeAttachments.Items {
			key := nodeKey{kube.Name, attachment.Node}
			attachments[key] = append(attachments[key], attachment)
		}
	}
	return attachments
}

// withoutSuffix drops the random or hashed end of a generated name.
func withoutSuffix(name string) string {
	if i := strings.LastIndex(name, "-"); i >= 0 {
		return name[:i]
	}
	return name
}
