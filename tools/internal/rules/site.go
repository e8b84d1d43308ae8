package rules

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/vrepro/vrepro/internal/cellib"
	"github.com/vrepro/vrepro/tools/internal/redact"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// Site is the evidence as rules see it. It keeps what it has decoded and indexed for the next file, and is not
// safe for concurrent use.
type Site struct {
	*snapshot.Snapshot
	// whole is the scope of what belongs to no cluster.
	whole  *scope
	scopes map[string]*scope
	// workloads are the scopes that have Nodes of their own, whether or not those were read.
	workloads []*scope

	lists   map[listKey]*cellib.List
	lines   map[linesKey]*cellib.List
	vCenter vCenter
	text    pastedText
	// gaps are indexed by the IDs of unknown values.
	gaps     []Gap
	unknowns map[Gap]*types.Unknown
}

// scope is one cluster under judgement.
type scope struct {
	// cluster is empty for the whole site.
	cluster string
	// narrowed means that the management cluster's objects are known to be of this cluster or of another.
	narrowed bool
	// namespace, if set, also leaves out the objects of no cluster in other namespaces, as a runbook does.
	namespace string
	workload  *snapshot.Kube
}

type listKey struct {
	kube *snapshot.Kube
	kind snapshot.Kind
}

type linesKey struct {
	kube       *snapshot.Kube
	controller snapshot.Controller
	name, text string
}

// NewSite divides the evidence by cluster. Its text is searched for all of the files in one pass.
func NewSite(s *snapshot.Snapshot, files ...*File) *Site {
	site := &Site{
		Snapshot: s, whole: &scope{workload: &s.Management}, scopes: map[string]*scope{},
		lists: map[listKey]*cellib.List{}, lines: map[linesKey]*cellib.List{}, unknowns: map[Gap]*types.Unknown{},
		vCenter: newVCenter(&s.VCenter), text: pastedText{waiting: files},
	}
	for _, objects := range s.Management.Raw {
		for i := range objects.Items {
			if cluster := objects.Items[i].PartOf(); cluster != "" && site.scopes[cluster] == nil {
				site.scopes[cluster] = &scope{cluster: cluster, narrowed: true, workload: &snapshot.Kube{Name: cluster}}
			}
		}
	}
	m := &s.Management
	selfHosted, _ := s.ClusterOf(m)
	if own := site.scopes[selfHosted]; own != nil {
		own.workload = m
	}
	for _, workload := range slices.Backward(s.Workloads) {
		site.scopes[workload.Name] = &scope{cluster: workload.Name, narrowed: site.scopes[workload.Name] != nil, workload: workload}
	}
	for _, cluster := range slices.Sorted(maps.Keys(site.scopes)) {
		site.workloads = append(site.workloads, site.scopes[cluster])
	}
	if selfHosted == "" && len(m.Of(snapshot.KindNode).Items)+len(m.Of(snapshot.KindVolumeAttachment).Items) > 0 {
		site.workloads = append(site.workloads, &scope{cluster: m.Name, workload: m})
	}
	return site
}

// clusterOf is that of the item, or of the Machine of a VirtualMachine that has no label to tell.
func (s *Site) clusterOf(item *cellib.Item) string {
	if item.PartOf == "" && item.Object != nil && item.Object.Kind == snapshot.KindVirtualMachine {
		machines := s.list(&s.Management, snapshot.KindMachine)
		for _, value := range slices.Concat(machines.Named(item.Name).Items, machines.Where("spec.infrastructureRef.name", item.Name).Items) {
			if machine := value.(*cellib.Item); machine.Object.Namespace == item.Object.Namespace {
				return machine.PartOf
			}
		}
	}
	return item.PartOf
}

func (s *Site) unknown(gap Gap) *types.Unknown {
	if s.unknowns[gap] == nil {
		s.unknowns[gap], s.gaps = types.NewUnknown(int64(len(s.gaps)), nil), append(s.gaps, gap)
	}
	return s.unknowns[gap]
}

// gapsIn returns what a value lacks.
func (s *Site) gapsIn(value ref.Val) (gaps []Gap) {
	missing, ok := value.(*types.Unknown)
	if !ok {
		missing = cellib.MissingFrom(value)
	}
	if missing != nil {
		for _, id := range missing.IDs() {
			gaps = append(gaps, s.gaps[id])
		}
	}
	return gaps
}

// absence is nil if what is not among the kind's objects does not exist.
func (s *Site) absence(kube *snapshot.Kube, kind snapshot.Kind) *types.Unknown {
	switch objects := kube.Of(kind); {
	case objects.Narrow && objects.Collected:
		return s.unknown(KindGap(kube, kind, "listed in one namespace only"))
	case !objects.Collected && !objects.NotServed():
		return s.unknown(KindGap(kube, kind, objects.Problem))
	}
	return nil
}

func (s *Site) list(kube *snapshot.Kube, kind snapshot.Kind) *cellib.List {
	key := listKey{kube, kind}
	if s.lists[key] == nil {
		objects := kube.Of(kind).Items
		items := make([]ref.Val, len(objects))
		for i := range objects {
			items[i] = s.objectItem(kube, &objects[i])
		}
		s.lists[key] = cellib.NewList(items, s.absence(kube, kind))
	}
	return s.lists[key]
}

func (s *Site) objectItem(kube *snapshot.Kube, o *snapshot.Raw) *cellib.Item {
	item := cellib.NewObject(kube.Name, o)
	item.Hide = func(path, text string) any { return s.hide(o, path, text) }
	item.Load = func() map[string]any {
		// The items of a typed list do not state their type.
		fields := map[string]any{"kind": o.Kind.Name, "apiVersion": strings.TrimPrefix(o.Kind.Group+"/"+o.Version, "/")}
		redacted := bytes.Contains(o.JSON, []byte(redact.Mark))
		for name, part := range o.Fields() {
			if part != nil && redacted {
				fields[name] = s.hide(o, name, part)
			} else if part != nil {
				fields[name] = part
			}
		}
		return fields
	}
	if o.Partial {
		item.MakePartial(func(path string) *types.Unknown {
			return s.unknown(NewGap(path+" of "+o.Kind.Resource, "not shown in a table or a description"))
		})
	}
	return item
}

// objects lists a resource in a cluster, without those that are part of a Cluster other than narrowTo, if that is set.
func (s *Site) objects(kube *snapshot.Kube, kinds []snapshot.Kind, narrowTo string) *cellib.List {
	if first := s.list(kube, kinds[0]); len(kinds) == 1 && (narrowTo == "" || len(first.PartOf("").Items) == len(first.Items)) {
		return first
	}
	var items []ref.Val
	var missing *types.Unknown
	listed, partial := false, false
	for _, kind := range kinds {
		all := s.list(kube, kind)
		if narrowTo == "" {
			items = append(items, all.Items...)
		} else {
			items = slices.Concat(items, all.PartOf(narrowTo).Items, all.PartOf("").Items)
		}
		missing = cmp.Or(missing, all.Missing)
		listed, partial = listed || all.Missing == nil && !kube.Of(kind).NotServed(), partial || all.Missing != nil && len(all.Items) > 0
	}
	// CAPV runs in one mode, so a site has the objects of one of its groups.
	if listed && !partial {
		missing = nil
	}
	return cellib.NewList(items, missing)
}

// log returns the lines that hold the text.
func (s *Site) log(kube *snapshot.Kube, name string, controller snapshot.Controller, text string) *cellib.List {
	key := linesKey{kube, controller, name, text}
	if s.lines[key] != nil {
		return s.lines[key]
	}
	log := kube.Logs[controller]
	var items []ref.Val
	shared := &cellib.Line{Cluster: kube.Name, Component: name}
	for i, line := range log.Items {
		if strings.Contains(line.Text, text) {
			items = append(items, s.lineItem(i, &log.Items[i], shared, ""))
		}
	}
	var missing *types.Unknown
	// A program that is known not to run has no log.
	if !log.Collected && (s.absence(kube, snapshot.KindPod) != nil || slices.ContainsFunc(kube.ControllerPods(controller), snapshot.Running)) {
		missing = s.unknown(NewGap(logName(kube, controller), log.Problem))
	} else if log.Thinned {
		missing = s.unknown(NewGap("the whole of "+logName(kube, controller), log.State().Problem))
	}
	s.lines[key] = cellib.NewList(items, missing)
	return s.lines[key]
}

func logName(kube *snapshot.Kube, controller snapshot.Controller) string {
	return fmt.Sprintf("the log of %s in cluster %s", controller, cmp.Or(kube.Name, cellib.Management))
}

// lineItem completes a copy of the shared record only when a field is read, as few of a long log's are.
// A line without a time may be recent.
func (s *Site) lineItem(position int, line *snapshot.Line, shared *cellib.Line, rest string) *cellib.Item {
	item := &cellib.Item{Name: line.Text, At: cmp.Or(line.At, s.Now), Position: position, Quote: func() cellib.Quote { return quoteOf(line) }}
	item.Load = func() map[string]any {
		record := *shared
		record.At, record.Container, record.Error, record.Text, record.Rest = item.At, line.Container, line.Error, line.Text, rest
		return cellib.NewRecord(line.Text, record).Load()
	}
	return item
}

func quoteOf(line *snapshot.Line) cellib.Quote {
	return cellib.Quote{Source: cmp.Or(line.Source, "text"), Text: line.Text, Origin: line.Origin}
}

// read returns a part of the evidence as a scope sees it.
func (r *run) read(in *scope, s source) ref.Val {
	kube := &r.site.Management
	if s.workload {
		kube = in.workload
	}
	switch {
	case s.log:
		return r.site.log(kube, s.name, r.logs[s.name], s.text)
	case r.lets[s.name] != nil:
		return r.aboutAll(in).variable(s.name)
	case s.name == "logs":
		return r.allLogs(in)
	case strings.HasPrefix(s.name, "vcenter."):
		return r.site.fromVCenter(s.name)
	case in.narrowed && !s.workload && in.namespace != "" && r.kinds[s.name][0].Managing():
		return r.site.objects(kube, r.kinds[s.name], in.cluster).Filter(func(o *cellib.Item) bool {
			return o.Object.Namespace == in.namespace || o.Object.Namespace == ""
		})
	case in.narrowed && !s.workload:
		return r.site.objects(kube, r.kinds[s.name], in.cluster)
	}
	return r.site.objects(kube, r.kinds[s.name], "")
}

// allLogs is complete only with respect to the logs that the file says it needs.
func (r *run) allLogs(in *scope) *cellib.List {
	var items []ref.Val
	for _, kube := range slices.Compact([]*snapshot.Kube{&r.site.Management, in.workload}) {
		for _, name := range slices.Sorted(maps.Keys(r.logs)) {
			items = append(items, r.site.log(kube, name, r.logs[name], "").Items...)
		}
	}
	r.steps += len(items) / 16
	var missing *types.Unknown
	needed := slices.DeleteFunc(slices.Clone(r.needs), func(s source) bool { return !s.log })
	for _, log := range needed {
		missing = types.MergeUnknowns(missing, cellib.MissingFrom(r.read(in, log)))
	}
	if len(needed) == 0 {
		missing = r.site.unknown(NewGap("the logs that would show it", `the rules name none under "needs"`))
	}
	return cellib.NewList(items, missing)
}
