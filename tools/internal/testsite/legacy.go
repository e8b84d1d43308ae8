package testsite

import (
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

func dropV1beta2(crds []*apiextensionsv1.CustomResourceDefinition) {
	for _, crd := range crds {
		i := slices.IndexFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == "v1beta1" })
		if i >= 0 && strings.HasSuffix(crd.Spec.Group, "cluster.x-k8s.io") {
			crd.Spec.Versions = crd.Spec.Versions[i : i+1]
			crd.Spec.Versions[0].Storage = true
		}
	}
}

// asV1beta1 respells the fields that the sites use.
func asV1beta1(site []byte) []byte {
	for _, rule := range [][2]string{
		{`x-k8s.io/v1beta2`, `x-k8s.io/v1beta1`},
		{`classRef: \{name: ([^}]+)\}`, `class: $1`},
		{`apiGroup: x.io`, `apiVersion: x.io/v1`},
		{`machineTemplate: \{spec: (.+)\}`, `machineTemplate: $1`},
		{`\[\{name: node-labels, value: ("[^"]+")\}\]`, `{node-labels: $1}`},
	} {
		site = regexp.MustCompile(rule[0]).ReplaceAll(site, []byte(rule[1]))
	}
	return site
}
