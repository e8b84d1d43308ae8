package assemble

import (
	"maps"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/document"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// unit is a part of a file that is all of one cluster: a group of objects, a log, or the record of a failure.
type unit struct {
	file  *file
	group document.Group
	log   *logPart
}

func (r *reader) units() []*unit {
	var units []*unit
	for _, f := range r.files {
		before := len(units)
		for _, group := range f.Groups {
			if len(group.Objects) > 0 || group.List && group.Size == 0 || group.Command != nil {
				units = append(units, &unit{file: f, group: group})
			}
		}
		for i := range f.logs {
			units = append(units, &unit{file: f, log: &f.logs[i]})
		}
		if len(units) == before && f.root != "" && (f.failure != "" || len(f.Problems) > 0) {
			units = append(units, &unit{file: f})
		}
	}
	return units
}

func runsInManagement(name string) bool {
	return slices.ContainsFunc([]snapshot.Controller{snapshot.CAPV, snapshot.CAPI, snapshot.VMOperator, snapshot.TKG, snapshot.KCP, snapshot.CABPK},
		func(c snapshot.Controller) bool { return c.Owns(name) })
}

// ofManagement reports whether the unit holds something that only a management cluster has.
func (u *unit) ofManagement(kinds document.Kinds) bool {
	if u.log != nil {
		return runsInManagement(string(u.log.controller))
	}
	if u.file.root == "" && slices.ContainsFunc(u.namedKinds(kinds), snapshot.Kind.Managing) {
		return true
	}
	return slices.ContainsFunc(u.group.Objects, func(object document.Object) bool {
		return object.Kind.Managing() || (object.Kind == snapshot.KindPod || object.Kind == snapshot.KindDeployment) && runsInManagement(object.Name)
	})
}

// namedKinds are those that the unit lists even if it has no object of them.
func (u *unit) namedKinds(kinds document.Kinds) []snapshot.Kind {
	group := u.group
	switch {
	case !group.List:
	case group.Typed:
		if group.Kind.Name != "" {
			return []snapshot.Kind{group.Kind}
		}
	case u.file.refused():
	case group.Command != nil:
		return group.Command.Kinds
	case group.Size == 0 && len(u.file.Groups) == 1:
		return u.file.kindsInName(kinds)
	}
	return nil
}

// refused reports an error of kubectl's in the file. kubectl prints a list even then, without the kinds that failed.
func (f *file) refused() bool {
	return slices.ContainsFunc(f.Text, func(passage document.Passage) bool {
		return strings.Contains(passage.Text, "Error from server") || strings.Contains(passage.Text, "error: ") ||
			strings.Contains(passage.Text, "connect")
	})
}

func (f *file) kindsInName(kinds document.Kinds) []snapshot.Kind {
	words := []string{f.kind}
	if f.root == "" {
		name := f.path[strings.LastIndexByte(f.path, '/')+1:]
		name = name[:max(strings.LastIndexByte(name, '.'), 0)]
		// Only the last word counts: "vm-images" is not a list of VMs.
		words = []string{name, name[strings.LastIndexAny(name, "-_ ")+1:], name[strings.LastIndexByte(name, '.')+1:]}
	}
	for _, word := range words {
		if kind, ok := kinds.Named(word); ok {
			return []snapshot.Kind{kind}
		}
	}
	return nil
}

// links are the names that the unit shares with others of its cluster. A log shares those that it mentions.
func (u *unit) links() []string {
	links := map[string]bool{}
	for _, object := range u.group.Objects {
		for _, link := range object.Links {
			links[link] = true
		}
		if object.UID != "" {
			links["uid "+object.UID] = true
		}
	}
	return sortedKeys(links)
}

// mentions returns the words of a log that could be the names of nodes.
func (p *logPart) mentions() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsFuncSeq(p.Text, func(r rune) bool {
		return r != '-' && r != '.' && (r < 'a' || r > 'z') && (r < '0' || r > '9')
	}) {
		words[word] = true
	}
	return words
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
