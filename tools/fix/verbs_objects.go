package fix

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/vrepro/vrepro/internal/config"
	"github.com/vrepro/vrepro/internal/object"
	"github.com/vrepro/vrepro/tools/internal/action"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// notePrefix begins the key of each annotation that a fix leaves while it is unfinished.
const notePrefix = "vrepro.io/"

// object returns the one Kubernetes object that the expression gives, and its cluster.
func (p *planner) object(x expression) (object.Object, action.Target) {
	o, kube, ok := p.value(x).Object()
	if !ok {
		p.failAt(x.Line, errors.New("the result is not one Kubernetes object"))
		return o, action.Target{}
	}
	return o, action.On(p.site, kube)
}

type editKey struct {
	action.Target
	action.Object
}

// edited is an object as the steps so far leave it.
type edited struct {
	manifest map[string]any
	paths    []action.Path
	backedUp bool
}

func (v *patch) plan(p *planner, because action.Reasons) action.Action {
	o, target := p.object(v.Of)
	key := editKey{target, action.Of(o)}
	if p.edited[key] == nil {
		p.edited[key] = &edited{manifest: o.Fields()}
	}
	state := p.edited[key]
	edit := action.Edit{Target: target, Object: key.Object, Seen: state.manifest, Tidies: v.PutBack, Reasons: because}
	p.each(v.Each, func() {
		eachLeaf(&v.Merge, nil, func(keys []*yaml.Node, value *yaml.Node) {
			var path action.Path
			for _, key := range keys {
				path = append(path, fmt.Sprint(p.data(key)))
			}
			if to := p.data(value); p.err == nil {
				p.fail(edit.Set(path, to))
			}
		})
	})
	for _, note := range v.Note {
		edit.Note = &action.Note{Key: notePrefix + note.Name, Value: fmt.Sprint(p.exact(note.Value.Text))}
		p.tidying = append(p.tidying, action.Edit{Target: target, Object: key.Object, Note: &action.Note{Key: edit.Note.Key}, Tidies: true})
	}
	if p.err != nil || len(edit.Changes) == 0 && (edit.Note == nil || o.Annotations[edit.Note.Key] == edit.Note.Value) {
		return nil
	}
	p.failAt(v.Of.Line, state.admit(o, edit))
	edit, err := p.limits.Edit(edit)
	p.fail(err)
	state.manifest, _ = edit.Result()
	if path, loses := edit.Loses(); loses && !state.backedUp {
		state.backedUp = true
		p.result.add("Back up "+o.String(), action.Backup{Target: target, Object: key.Object, Path: path})
	}
	return edit
}

// admit makes sure that a field which is changed and changed back is known as a safeguard, and that nothing else is.
func (e *edited) admit(o object.Object, edit action.Edit) error {
	noted := false
	for key := range o.Annotations {
		noted = noted || strings.HasPrefix(key, notePrefix)
	}
	for _, change := range edit.Changes {
		again := slices.ContainsFunc(e.paths, func(path action.Path) bool { return slices.Equal(path, change.Path) })
		switch {
		case again && !edit.Tidies:
			return fmt.Errorf(`%s is changed twice: give the step that restores it "putBack: true"`, change.Path)
		case edit.Tidies && !noted && (!again || !change.Path.Has(o.Fields(), change.To)):
			return fmt.Errorf("this does not put %s back as an earlier step found it", change.Path)
		}
		e.paths = append(e.paths, change.Path)
	}
	return nil
}

// data returns a part of a merge, with its templates filled in.
func (p *planner) data(node *yaml.Node) (value any) {
	switch {
	case node.Kind == yaml.MappingNode:
		fields := map[string]any{}
		for key, field := range config.Pairs(node) {
			fields[fmt.Sprint(p.data(key))] = p.data(field)
		}
		return fields
	case node.Kind == yaml.SequenceNode:
		items := []any{}
		for _, item := range node.Content {
			items = append(items, p.data(item))
		}
		return items
	case node.Tag == "!!str":
		return p.exact(textOf(node))
	case node.Tag == "!!timestamp":
		return node.Value
	case node.Tag == "!!float" && strings.ContainsAny(node.Value, "nN"):
		p.failAt(node.Line, fmt.Errorf("%s is no number that JSON has", node.Value))
		return nil
	}
	p.failAt(node.Line, node.Decode(&value))
	return value
}

type deletion struct {
	Of expression `yaml:"of"`
}

func (v *deletion) plan(p *planner, because action.Reasons) action.Action {
	o, target := p.object(v.Of)
	if p.err != nil || o.Deleting() {
		return nil
	}
	a, err := p.limits.Delete(action.Delete{Target: target, Object: action.Of(o), Reasons: because}, o.Fields())
	p.fail(err)
	return a
}

type replacement struct {
	// Machine says which in words, and Among in CEL.
	Machine template   `yaml:"machine"`
	Among   check      `yaml:"among"`
	Delete  expression `yaml:"delete,omitempty"`
}

func (v *replacement) plan(p *planner, because action.Reasons) action.Action {
	a := action.Replace{Machine: p.check(p.text(v.Machine), v.Among), Delete: v.Delete.Line != 0 && p.holds(v.Delete), Reasons: because}
	p.fail(p.limits.Replace())
	for _, machine := range p.site.Management.Of(snapshot.KindMachine).InCluster(p.finding.Cluster) {
		a.Version = machine.Version
	}
	if p.err == nil {
		a.Planned, p.err = a.Choose(p.site)
	}
	if a.Leave = !a.Delete && !a.Machine.Nodes.Collected(p.site, snapshot.KindNode); a.Leave {
		p.result.warn("The workload cluster's Nodes were not read, so the Machine is left to its health check, which can take hours. " +
			"With --workload-kubeconfig, or evidence that has the Nodes, it is replaced at once.")
	}
	if a.Version == "" {
		p.fail(errors.New("the evidence has none of the cluster's Machines"))
	}
	return a
}

type restart struct {
	Of expression `yaml:"of"`
}

func (v *restart) plan(p *planner, because action.Reasons) action.Action {
	o, target := p.object(v.Of)
	if o.Kind != snapshot.KindDeployment {
		p.failAt(v.Of.Line, errors.New("only a Deployment can be restarted"))
	}
	return action.Restart{Target: target, Deployment: action.Of(o), Reasons: because}
}
