package action

import (
	"slices"

	"github.com/vrepro/vrepro/internal/shell"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// kubectl names the API version, because a field's name can depend on it.
func kubectl(verb string, ref snapshot.Ref, args ...string) string {
	resource := ref.Kind.Resource
	if ref.Kind.Group != "" {
		resource += "." + ref.Version + "." + ref.Kind.Group
	}
	return shell.Join(slices.Concat([]string{"kubectl", verb, resource, ref.Name}, inNamespace(ref.Namespace), args)...)
}

func inNamespace(namespace string) []string {
	if namespace == "" {
		return nil
	}
	return []string{"-n", namespace}
}
