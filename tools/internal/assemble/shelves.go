package assemble

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/document"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

func problem(message string) error { return errors.New(strings.TrimSpace(message)) }

func (r *reader) fill(c *cluster, view *snapshot.Kube, clock *clock) {
	c.view, view.Extras = view, r.extras
	if c.recorded != nil {
		view.Server, view.Namespace, view.Unreachable = c.recorded.Server, c.recorded.Namespace, c.recorded.Unreachable
	}
	failures := map[snapshot.Kind]error{}
	for _, shelf := range view.Shelves() {
		failures[shelf.Kind] = c.shelve(shelf, r.warn)
	}
	coverages := c.coverages(r.kinds)
	for _, shelf := range view.Shelves() {
		err := failures[shelf.Kind]
		if c.recorded != nil && err == nil {
			err = c.recorded.Kinds[shelf.Kind.String()].Err()
		}
		if covered, seen := coverages[shelf.Kind]; err != nil {
			shelf.Close(err)
		} else if seen {
			shelf.Close(covered.check(c.neededNamespaces(shelf.Kind)))
			view.Raw[shelf.Kind].Narrow = !shelf.Kind.Managing() && !covered.everywhere && len(covered.namespaces) == 1
			view.Raw[shelf.Kind].SomeNamespaces = covered.listed && !covered.everywhere
		}
	}
	c.fillLogs(clock)
}

type found struct {
	*document.Object
	file *file
}

// shelve adds the newest copy of each object, in order, and returns an error if one of them is malformed.
func (c *cluster) shelve(shelf snapshot.Shelf, warn func(string, ...any)) (failure error) {
	var all []found
	for _, u := range c.units {
		for i := range u.group.Objects {
			if object := &u.group.Objects[i]; object.Kind == shelf.Kind {
				all = append(all, found{object, u.file})
			}
		}
	}
	// Of two copies at one version, the longer has managedFields.
	slices.SortStableFunc(all, func(a, b found) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name),
			cmp.Compare(len(b.ResourceVersion), len(a.ResourceVersion)), cmp.Compare(b.ResourceVersion, a.ResourceVersion), len(b.JSON)-len(a.JSON))
	})
	for _, object := range slices.CompactFunc(all, func(a, b found) bool { return a.Namespace == b.Namespace && a.Name == b.Name }) {
		if err := shelf.AddFrom(snapshot.Origin{File: object.file.path, Line: object.Line, Bundle: object.file.own}, object.Version, object.JSON); err != nil {
			warn("%s: the document at line %d: %v", object.file.path, object.Line, err)
			failure = fmt.Errorf("%s is malformed", object.Ref)
		}
	}
	return failure
}

// coverage is how much of a kind was listed.
type coverage struct {
	listed, everywhere bool
	namespaces         map[string]bool
	// broken means that a file which should have listed some of it could not be read.
	broken error
}

func (c coverage) check(needed []string) error {
	switch {
	case c.broken != nil:
		return c.broken
	case !c.listed:
		return errors.New("only some were given")
	}
	for _, namespace := range needed {
		if !c.everywhere && !c.namespaces[namespace] {
			return fmt.Errorf("not listed in namespace %s", namespace)
		}
	}
	return nil
}

func (c *cluster) coverages(kinds document.Kinds) map[snapshot.Kind]*coverage {
	all := map[snapshot.Kind]*coverage{}
	of := func(kind snapshot.Kind) *coverage {
		if all[kind] == nil {
			all[kind] = &coverage{namespaces: map[string]bool{}}
		}
		return all[kind]
	}
	for _, u := range c.units {
		f := u.file
		if kind, ok := kinds.Named(f.kind); ok && f.failure != "" {
			of(kind).broken = problem(f.failure)
		} else if ok && len(f.Problems) > 0 {
			of(kind).broken = fmt.Errorf("%s is broken", f.path)
		}
		present, namespaces := u.contents()
		for _, kind := range append(present, u.namedKinds(kinds)...) {
			if covered := of(kind); u.lists(kind) {
				covered.listed = true
				covered.everywhere = covered.everywhere || u.listsEverywhere(kind, namespaces)
				for _, namespace := range namespaces {
					covered.namespaces[namespace] = true
				}
			}
		}
	}
	return all
}

// contents returns the kinds of the unit's objects, and the namespaces that it is about.
func (u *unit) contents() (kinds []snapshot.Kind, namespaces []string) {
	seen := map[string]bool{u.file.namespace: true}
	if u.group.Command != nil {
		seen[u.group.Command.Namespace] = true
	}
	for _, object := range u.group.Objects {
		if seen[object.Namespace] = true; !slices.Contains(kinds, object.Kind) {
			kinds = append(kinds, object.Kind)
		}
	}
	delete(seen, "")
	return kinds, sortedKeys(seen)
}

// lists reports whether the unit shows all of a kind, in the namespaces that it is about.
func (u *unit) lists(kind snapshot.Kind) bool {
	f, group := u.file, u.group
	switch {
	case group.Partial || group.Command != nil && group.Command.Filtered:
		return false
	case group.List:
		return true
	case len(f.Problems) > 0:
		return false
	}
	// A collector that writes one file for each object names the folder or the file after the kind.
	folder := path.Base(path.Dir(f.path))
	if f.root != "" && (folder == kind.Resource || strings.EqualFold(folder, kind.Name)) {
		return true
	}
	if object := group.Objects; len(object) == 1 && path.Base(f.path) == kind.Name+"_"+object[0].Namespace+"_"+object[0].Name+".yaml" {
		return true
	}
	// Several documents are a list that was split, unless prose shows that someone picked them.
	return group.Size > 1 && !slices.ContainsFunc(f.Text, isProse)
}

func isProse(passage document.Passage) bool {
	for line := range strings.Lines(passage.Text) {
		line = strings.TrimSpace(line)
		if len(line) > len("---") && !strings.ContainsAny(line[:1], "#%`$") && !strings.HasPrefix(line, "Warning: ") && !strings.Contains(line, "kubectl") {
			return true
		}
	}
	return false
}

func (u *unit) listsEverywhere(kind snapshot.Kind, namespaces []string) bool {
	if command := u.group.Command; command != nil && (command.AllNamespaces || command.Namespace != "") {
		return command.AllNamespaces
	}
	if u.file.root != "" {
		// Collectors pass over the namespaces that have no custom resource of a kind, and choose those whose pods they take.
		return u.file.own || !kind.BuiltIn() || len(namespaces) > 1
	}
	clusterScoped := slices.ContainsFunc(u.group.Objects, func(object document.Object) bool { return object.Kind == kind && object.Namespace == "" })
	return clusterScoped || len(namespaces) > 1 || len(namespaces) == 0 && !kind.BuiltIn()
}

// neededNamespaces are those in which a detector would take an object's absence as a fact.
func (c *cluster) neededNamespaces(kind snapshot.Kind) []string {
	needed := map[string]bool{}
	switch view := c.view; {
	case kind.Managing():
		for _, u := range c.units {
			for _, object := range u.group.Objects {
				if object.Kind.Managing() && object.Namespace != "" {
					needed[object.Namespace] = true
				}
			}
		}
	case (kind == snapshot.KindPod || kind == snapshot.KindDeployment) && c.management:
		for _, pod := range view.PodsOf(snapshot.CAPV) {
			needed[pod.Namespace] = true
		}
		for _, deployment := range view.DeploymentsOf(snapshot.CAPV) {
			needed[deployment.Namespace] = true
		}
		if len(needed) == 0 && len(view.VSphereVMs.Items)+len(view.VSphereClusters.Items) > 0 {
			needed["capv-system"] = true
		}
	}
	return sortedKeys(needed)
}
