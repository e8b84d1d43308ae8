// Package apipath reads the path and the body of a request to an API server.
package apipath

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Target is what a request's path addresses.
type Target struct {
	schema.GroupVersionResource
	Namespace, Name, Subresource string
}

// Parse reads a path, which may start with a proxy's prefix. The Resource is empty if it addresses none.
func Parse(path string) (t Target) {
	parts := strings.Split(strings.Trim(path, "/"), "/")
	for len(parts) > 0 && parts[0] != "api" && parts[0] != "apis" {
		parts = parts[1:]
	}
	next := func() (part string) {
		if len(parts) > 0 {
			part, parts = parts[0], parts[1:]
		}
		return part
	}
	if next() == "apis" {
		t.Group = next()
	}
	t.Version = next()
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" && parts[2] != "finalize" {
		t.Namespace, parts = parts[1], parts[2:]
	}
	t.Resource, t.Name, t.Subresource = next(), next(), next()
	return t
}
