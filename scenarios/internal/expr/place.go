package expr

import (
	"reflect"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim"
)

// Scope is what is known of a world before it runs.
type Scope struct {
	World fixtures.World
	// Created are the resources of which steps create objects.
	Created []string
	// Own are the resources that a Go caller's controllers have brought.
	Own []string
}

// ScopeOf returns what is known of a world that runs.
func ScopeOf(world *sim.World) Scope {
	return Scope{World: world.Shape(), Own: each(world.OwnKinds(), ResourceOf)}
}

// place is somewhere in a world that a value can come from.
type place struct {
	goType reflect.Type
	// resource is a plural name in a cluster, or with no cluster a variable such as vcenter.tasks.
	cluster, resource string
	// path is the fields that lead there, each after a dot. It passes through lists unmarked. A map's key has its
	// dots replaced by keyDot.
	path string
}

const keyDot = "\x00"

// places are all that one value can come from. Nothing is known of a value from nowhere.
type places []place

func nowhere() places { return places{{goType: anything()}} }

func (ps places) retyped(change func(reflect.Type) reflect.Type) places {
	return each(ps, func(p place) place {
		p.goType = change(p.goType)
		return p
	})
}

func (ps places) items() places  { return ps.retyped(itemType) }
func (ps places) inList() places { return ps.retyped(reflect.SliceOf) }

func (ps places) areLists() bool {
	return !slices.ContainsFunc(ps, func(p place) bool { return p.goType.Kind() != reflect.Slice })
}

// and gives up on too many places, which nested choices could double at each level.
func (ps places) and(more places) places {
	const most = 64
	if len(ps)+len(more) > most {
		return nowhere()
	}
	all := slices.Clone(ps)
	for _, p := range more {
		if !slices.Contains(all, p) {
			all = append(all, p)
		}
	}
	return all
}

func (p place) child(name string, goType reflect.Type) place {
	p.goType, p.path = goType, p.path+"."+strings.ReplaceAll(name, ".", keyDot)
	return p
}

// objects is the list of a resource's objects.
func (s Scope) objects(cluster, resource string) places {
	kinds := kindsOf(s.World.Flavour, resource)
	if len(kinds) == 0 {
		return nowhere()
	}
	return places{{goType: reflect.SliceOf(kinds[0].goType), cluster: cluster, resource: ResourceOf(kinds[0].Kind)}}
}

func (s Scope) variable(name string) places {
	if fact, ok := facts()[name]; ok && fact.record != nil {
		return places{{goType: reflect.SliceOf(fact.record), resource: name}}
	}
	switch name {
	case "vcenter.sessionsOf":
		return places{{goType: reflect.TypeFor[map[string]int](), resource: name}}
	case "vcenter.datastore", "operation":
		return places{{goType: reflect.TypeFor[string](), resource: name}}
	}
	if resource, ok := strings.CutPrefix(name, "workload."); ok {
		return s.objects(sim.Workload, resource)
	}
	if resource := strings.TrimPrefix(name, "created."); !strings.Contains(resource, ".") {
		return s.objects(sim.Management, resource)
	}
	return nowhere()
}

// whyEmpty says why a place is a list that no world of this shape fills, or returns "".
func (s Scope) whyEmpty(p place) string {
	if p.cluster == "" || p.path != "" || slices.Contains(s.Created, p.resource) {
		return ""
	}
	switch kind := kindsOf(s.World.Flavour, p.resource)[0]; {
	case !kind.usedIn(s.World.Flavour):
		return "a " + string(s.World.Flavour) + " world has no " + p.resource
	case kind.isCustom() && p.cluster != sim.Management:
		return "a workload cluster has no " + p.resource + `; did you mean "` + p.resource + `"?`
	case p.cluster == sim.Management && s.World.Flavour == fixtures.Plain:
		return `a plain world has no management cluster; did you mean "workload.` + p.resource + `"?`
	}
	return ""
}
