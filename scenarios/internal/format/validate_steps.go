package format

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/fixtures/classes"
	"github.com/vrepro/vrepro/internal/expr"
	"github.com/vrepro/vrepro/internal/suggest"
	"github.com/vrepro/vrepro/sim"
)

func (v *validator) step(path string, s Step) {
	if s.Sequence != "" {
		v.check(path, suggest.Check("sequence", s.Sequence, slices.Collect(maps.Keys(v.Sequences))))
		return
	}
	actions := s.Actions()
	if len(actions) != 1 {
		v.check(path, fmt.Errorf("a step has exactly one action, and this has %d %v; start each with a dash", len(actions), actions))
		return
	}
	v.require(path+".fails", s.Fails == "" || !slices.Contains([]string{"advance", "expect", "awaitCall", "remember", "detect"}, actions[0]),
		actions[0]+` cannot have "fails"`)
	switch path += "." + actions[0]; {
	case s.Expect != nil:
		v.expect(path, *s.Expect)
	case s.AwaitCall != nil:
		v.component(path+".client", s.AwaitCall.Client)
	case s.Remember != nil:
		for _, entry := range s.Remember {
			_, err := v.cel.Compile(entry.Value)
			v.check(path+"."+entry.Name, err)
		}
	case s.Create != nil:
		v.manifest(path, *s.Create)
	case s.Apply != nil:
		v.manifest(path, *s.Apply)
	case s.Patch != nil:
		v.patch(path, *s.Patch)
	case s.Delete != nil:
		v.target(path, s.Delete.Target)
	case s.Scale != nil:
		v.scale(path, *s.Scale)
	case s.Upgrade != nil:
		v.upgrade(path, *s.Upgrade)
	case s.Restart != nil:
		v.component(path, *s.Restart)
	case s.Release != nil:
		for _, entry := range s.Release {
			v.check(path+"."+entry.Name, sim.CheckRelease(v.World.Flavour, entry.Name, entry.Value))
		}
	case s.Link != nil:
		v.component(path+".client", s.Link.Client)
		v.check(path+".condition", suggest.Check("link condition", s.Link.Condition, sim.LinkConditions()))
	case s.LibraryItem != nil:
		item := s.LibraryItem
		v.require(path, v.World.Flavour == fixtures.Supervisor, "only a supervisor has a content library")
		v.require(path, count(item.Add != "", item.Delete != "", item.Rename != "") == 1 && (item.Rename != "") == (item.To != ""),
			`libraryItem needs one of "add", "delete", or "rename" with "to"`)
	case s.Detect != nil:
		v.verdict(path+".verdict", s.Detect.Verdict)
	case s.Fix != nil:
		v.needsDetector(path)
	}
}

func count(conditions ...bool) int {
	return len(slices.DeleteFunc(conditions, func(holds bool) bool { return !holds }))
}

func (v *validator) component(path, name string) {
	_, err := sim.FindComponent(v.World.Flavour, name)
	v.check(path, err)
}

func (v *validator) condition(path, source string) {
	_, err := v.cel.CompileCondition(source)
	v.check(path, err)
}

func (v *validator) expect(path string, e Expect) {
	v.require(path, len(e.That)+len(e.Logs) > 0, `expect needs "that" or "logs"`)
	for _, claim := range e.That {
		v.condition(path+".that."+claim.Name, claim.Value)
	}
	for i, line := range e.Logs {
		path := fmt.Sprintf("%s.logs[%d]", path, i)
		v.require(path, line.Text != "" && line.Times >= 0, `a log line needs some "text", and "times" cannot be negative`)
		if component, release, ok := strings.Cut(line.From, "@"); ok {
			v.check(path+".from", sim.CheckRelease(v.World.Flavour, component, release))
		} else {
			v.check(path+".from", fmt.Errorf("name the release that prints the line too, as in %s@RELEASE", line.From))
		}
	}
}

func (v *validator) clusterKeys() (keys []string) {
	for _, cluster := range v.World.Clusters {
		keys = append(keys, cluster.Key())
	}
	return keys
}

func (v *validator) in(path, cluster string) {
	if cluster != "" {
		v.check(path+".in", suggest.Check("cluster", cluster, append(v.clusterKeys(), sim.Management, sim.Workload)))
	}
}

func (v *validator) manifest(path string, m Manifest) {
	v.in(path, m.In)
	var header metav1.PartialObjectMetadata
	err := json.Unmarshal(m.Object, &header)
	v.require(path+".object", err == nil && header.APIVersion != "" && header.Kind != "" && header.Name != "",
		"an object needs apiVersion, kind and metadata.name, and its labels and annotations must be text")
}

func (v *validator) target(path string, t Target) {
	v.in(path, t.In)
	v.check(path+".resource", suggest.Check("resource", t.Resource, expr.Resources()))
	v.require(path+".limit", t.Limit >= 0, "limit cannot be negative")
	if t.Where != "" {
		v.condition(path+".where", t.Where)
	}
}

func (v *validator) patch(path string, p Patch) {
	v.target(path, p.Target)
	v.require(path, count(p.Merge != nil, p.JSON != nil, p.DropManager != "") == 1, `patch needs one of "merge", "json" and "dropManager"`)
	v.require(path+".merge", p.Merge == nil || p.Merge[0] == '{', "merge must be a mapping")
	if p.JSON != nil {
		_, err := jsonpatch.DecodePatch(p.JSON)
		v.require(path+".json", err == nil, "json must be a list of operations, each with op and path")
	}
}

// managed returns the cluster that a step names, if Cluster API manages it.
func (v *validator) managed(path, key string) (fixtures.Cluster, bool) {
	i := 0
	if key != "" {
		i = slices.Index(v.clusterKeys(), key)
		v.check(path+".cluster", suggest.Check("cluster", key, v.clusterKeys()))
	}
	v.require(path, v.World.Flavour != fixtures.Plain, "nothing manages the nodes of a plain world")
	return v.World.Clusters[max(0, i)], i >= 0
}

func (v *validator) scale(path string, s Scale) {
	if cluster, ok := v.managed(path, s.Cluster); ok {
		pools := []string{"control-plane"}
		for _, pool := range cluster.Pools {
			pools = append(pools, pool.Name)
		}
		v.check(path+".pool", suggest.Check("pool", s.Pool, pools))
	}
}

func (v *validator) upgrade(path string, u Upgrade) {
	v.check(path+".version", fixtures.CheckVersion(u.Version))
	if cluster, ok := v.managed(path, u.Cluster); ok && u.Class != "" {
		v.check(path+".class", suggest.Check("class", u.Class, classes.Names()))
		v.require(path+".class", cluster.Class != "", cluster.Key()+" was not created from a class")
	}
}
