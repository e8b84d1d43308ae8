package parse

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/internal/object"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// kinds are those that are wanted.
type kinds []snapshot.Kind

func (k kinds) of(t typeMeta) (snapshot.Kind, bool) {
	group, _ := object.SplitAPIVersion(t.APIVersion)
	for _, kind := range k {
		if kind.Name == t.Kind && kind.Group == group && t.APIVersion != "" {
			return kind, true
		}
	}
	return snapshot.Kind{}, false
}

// meantBy finds the kind from which this one differs only in case or punctuation, as after an edit by hand.
func (k kinds) meantBy(t typeMeta) (snapshot.Kind, bool) {
	group, _ := object.SplitAPIVersion(t.APIVersion)
	name := strings.Trim(t.Kind, " .,;")
	for _, kind := range k {
		if kind.Name != t.Kind && strings.EqualFold(kind.Name, name) && kind.Group == group && t.APIVersion != "" {
			return kind, true
		}
	}
	return snapshot.Kind{}, false
}

var shortNames = map[string]string{
	"no": "nodes", "po": "pods", "pv": "persistentvolumes", "pvs": "persistentvolumes", "pvc": "persistentvolumeclaims",
	"pvcs": "persistentvolumeclaims", "deploy": "deployments", "sts": "statefulsets", "ds": "daemonsets", "ev": "events",
	"cl": "clusters", "ma": "machines", "ms": "machinesets", "md": "machinedeployments", "mhc": "machinehealthchecks",
	"kcp": "kubeadmcontrolplanes", "vm": "virtualmachines", "vmi": "virtualmachineimages", "vmimage": "virtualmachineimages",
	"pdb": "poddisruptionbudgets", "pod-disruption-budgets": "poddisruptionbudgets",
	"cvmi": "clustervirtualmachineimages", "tkc": "tanzukubernetesclusters",
}

// named finds a kind as kubectl would: by plural, singular or short name, with an optional version and group.
func (k kinds) named(word string) (snapshot.Kind, bool) {
	name, group, _ := strings.Cut(strings.ToLower(word), ".")
	name = cmp.Or(shortNames[name], name)
	version, afterVersion, _ := strings.Cut(group, ".")
	if len(version) > 1 && version[0] == 'v' && '0' <= version[1] && version[1] <= '9' {
		group = afterVersion
	}
	for _, kind := range k {
		if (name == kind.Resource || strings.EqualFold(name, kind.Name)) && (group == "" || group == kind.Group) {
			return kind, true
		}
	}
	return snapshot.Kind{}, false
}

// nameKinds says what each untyped list is about, going by its command line or else by the file's name.
func (p *Parser) nameKinds(f *File) {
	// kubectl prints a list even after an error, without the kinds that failed.
	refused := slices.ContainsFunc(f.Text, func(passage Passage) bool {
		return strings.Contains(passage.Text, "Error from server") || strings.Contains(passage.Text, "error: ") ||
			strings.Contains(passage.Text, "connect")
	})
	for i, group := range f.Groups {
		switch {
		case !group.List || group.typed || refused:
		case group.Command != nil:
			f.Groups[i].Kinds = group.Command.kinds
		case group.Empty() && len(f.Groups) == 1:
			f.Groups[i].Kinds = p.kindsInName(f)
		}
	}
}

func (p *Parser) kindsInName(f *File) []snapshot.Kind {
	words := []string{f.kindWord}
	if f.Root == "" {
		name := path.Base(f.Path)
		name = name[:max(strings.LastIndexByte(name, '.'), 0)]
		// Only the last word counts: "vm-images" is not a list of VMs.
		words = []string{name, name[strings.LastIndexAny(name, "-_ ")+1:], name[strings.LastIndexByte(name, '.')+1:]}
	}
	for _, word := range words {
		if kind, ok := p.kinds.named(word); ok {
			return []snapshot.Kind{kind}
		}
	}
	return nil
}
