package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/vrepro/vrepro/tools/internal/diagnose"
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

	shelves map[shelfKey]*shelf
	lines   map[linesKey]*list
	events  map[*snapshot.Kube]map[string][]ref.Val
	vCenter map[string]ref.Val
	disks   map[string]bool
	// gaps are indexed by the IDs of unknown values.
	gaps     []diagnose.Gap
	unknowns map[diagnose.Gap]*types.Unknown
}

// scope is one cluster under judgement.
type scope struct {
	// cluster is empty for the whole site.
	cluster string
	// narrowed means that the management cluster's objects are known to be of this cluster or of another.
	narrowed bool
	workload *snapshot.Kube
}

type shelfKey struct {
	kube *snapshot.Kube
	kind snapshot.Kind
}

// shelf is one kind's objects.
type shelf struct {
	*list
	// byCluster has the objects of no cluster under the empty name.
	byCluster map[string][]ref.Val
}

type linesKey struct {
	kube       *snapshot.Kube
	controller snapshot.Controller
	name, text string
}

// NewSite divides the evidence by cluster.
func NewSite(s *snapshot.Snapshot) *Site {
	site := &Site{
		Snapshot: s, whole: &scope{workload: &s.Management}, scopes: map[string]*scope{},
		shelves: map[shelfKey]*shelf{}, lines: map[linesKey]*list{}, events: map[*snapshot.Kube]map[string][]ref.Val{},
		vCenter: map[string]ref.Val{}, unknowns: map[diagnose.Gap]*types.Unknown{},
	}
	for _, objects := range s.Management.Raw {
		for i := range objects.Items {
			if cluster := clusterOf(&objects.Items[i]); cluster != "" && site.scopes[cluster] == nil {
				site.scopes[cluster] = &scope{cluster: cluster, narrowed: true, workload: &snapshot.Kube{Name: cluster}}
			}
		}
	}
	selfHosted, _ := s.ClusterOf(&s.Management)
	if own := site.scopes[selfHosted]; own != nil {
		own.workload = &s.Management
	}
	for _, workload := range slices.Backward(s.Workloads) {
		site.scopes[workload.Name] = &scope{cluster: workload.Name, narrowed: site.scopes[workload.Name] != nil, workload: workload}
	}
	for _, cluster := range slices.Sorted(maps.Keys(site.scopes)) {
		site.workloads = append(site.workloads, site.scopes[cluster])
	}
	m := &s.Management
	if selfHosted == "" && len(m.Nodes.Items)+len(m.VolumeAttachments.Items) > 0 {
		site.workloads = append(site.workloads, &scope{cluster: m.Name, workload: m})
	}
	return site
}

// clusterOf is empty for an object that is not part of one Cluster.
func clusterOf(object *snapshot.Raw) string {
	switch {
	case object.Kind == snapshot.KindCluster || object.Kind == snapshot.KindTanzuCluster:
		return object.Key()
	case object.Kind.Managing():
		return object.ClusterKey()
	}
	return ""
}

func (s *Site) unknown(gap diagnose.Gap) *types.Unknown {
	if s.unknowns[gap] == nil {
		s.unknowns[gap], s.gaps = types.NewUnknown(int64(len(s.gaps)), nil), append(s.gaps, gap)
	}
	return s.unknowns[gap]
}

// gapsIn returns what a value lacks.
func (s *Site) gapsIn(value ref.Val) (gaps []diagnose.Gap) {
	missing, ok := value.(*types.Unknown)
	if !ok {
		missing = missingFrom(value)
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
	switch objects := cmp.Or(kube.Raw[kind], &snapshot.RawList{}); {
	case objects.Narrow && objects.Collected:
		return s.unknown(diagnose.KindGap(kube, kind, "listed in one namespace only"))
	case !objects.Collected && !objects.NotServed():
		return s.unknown(diagnose.KindGap(kube, kind, objects.Problem))
	}
	return nil
}

func (s *Site) shelf(kube *snapshot.Kube, kind snapshot.Kind) *shelf {
	key := shelfKey{kube, kind}
	if s.shelves[key] == nil {
		var items []ref.Val
		byCluster := map[string][]ref.Val{}
		objects := cmp.Or(kube.Raw[kind], &snapshot.RawList{}).Items
		for i := range objects {
			object, cluster := s.objectItem(kube, &objects[i]), clusterOf(&objects[i])
			items, byCluster[cluster] = append(items, object), append(byCluster[cluster], object)
		}
		s.shelves[key] = &shelf{newList(items, s.absence(kube, kind)), byCluster}
	}
	return s.shelves[key]
}

// objects lists a resource in a cluster, without those that are part of a Cluster other than narrowTo, if that is set.
func (s *Site) objects(kube *snapshot.Kube, kinds []snapshot.Kind, narrowTo string) *list {
	if first := s.shelf(kube, kinds[0]); len(kinds) == 1 && (narrowTo == "" || len(first.byCluster[""]) == len(first.items)) {
		return first.list
	}
	var items []ref.Val
	var missing *types.Unknown
	listed := false
	for _, kind := range kinds {
		shelf := s.shelf(kube, kind)
		if narrowTo == "" {
			items = append(items, shelf.items...)
		} else {
			items = append(append(items, shelf.byCluster[narrowTo]...), shelf.byCluster[""]...)
		}
		missing = cmp.Or(missing, shelf.missing)
		// CAPV runs in one mode, so a site has the objects of one of its groups.
		listed = listed || shelf.missing == nil && !kube.Raw[kind].NotServed()
	}
	if listed && !slices.ContainsFunc(kinds, func(k snapshot.Kind) bool { return s.shelf(kube, k).missing != nil && len(s.shelf(kube, k).items) > 0 }) {
		missing = nil
	}
	return newList(items, missing)
}

// log returns the lines that hold the text.
func (s *Site) log(kube *snapshot.Kube, name string, controller snapshot.Controller, text string) *list {
	key := linesKey{kube, controller, name, text}
	if s.lines[key] != nil {
		return s.lines[key]
	}
	log := kube.Logs[controller]
	var items []ref.Val
	for i := range log.Items {
		if strings.Contains(log.Items[i].Text, text) {
			items = append(items, s.lineItem(kube, name, &log.Items[i]))
		}
	}
	var missing *types.Unknown
	if !log.Collected && !s.idle(kube, controller) {
		missing = s.unknown(diagnose.NewGap(fmt.Sprintf("the log of %s in cluster %s", controller, cmp.Or(kube.Name, "management")), log.Problem))
	}
	s.lines[key] = newList(items, missing)
	return s.lines[key]
}

// idle reports whether the program is known not to run, so that it has no log.
func (s *Site) idle(kube *snapshot.Kube, controller snapshot.Controller) bool {
	return s.absence(kube, snapshot.KindPod) == nil && !slices.ContainsFunc(kube.PodsOf(controller), func(pod snapshot.Pod) bool { return pod.Running })
}

func (s *Site) eventsAbout(o *item) *list {
	all := s.shelf(o.kube, snapshot.KindEvent)
	if s.events[o.kube] == nil {
		index := map[string][]ref.Val{}
		for _, value := range all.items {
			event := value.(*item)
			about := snapshot.Ref{Kind: snapshot.Kind{Name: event.text("involvedObject", "kind")},
				Namespace: event.text("involvedObject", "namespace"), Name: event.text("involvedObject", "name")}
			index[about.String()] = append(index[about.String()], event)
		}
		s.events[o.kube] = index
	}
	return newList(s.events[o.kube][o.title], all.missing)
}

func (s *Site) fromVCenter(name string) ref.Val {
	if s.vCenter[name] == nil {
		s.vCenter[name] = s.readVCenter(name)
	}
	return s.vCenter[name]
}

func (s *Site) readVCenter(name string) ref.Val {
	v := &s.VCenter
	lacking := func(collected bool, what, problem string) *types.Unknown {
		if collected {
			return nil
		}
		return s.unknown(diagnose.VCenterGap("vCenter's "+what, problem))
	}
	var items []ref.Val
	switch name {
	case "vcenter.vms":
		for _, vm := range v.VMs.Items {
			items = append(items, s.vmItem(vm, false))
		}
		return newList(append(items, s.fromVCenter("vcenter.templates").(*list).items...), lacking(v.VMs.Collected, "virtual machines", v.VMs.Problem))
	case "vcenter.templates":
		for _, vm := range v.Templates.Items {
			items = append(items, s.vmItem(vm, true))
		}
		return newList(items, lacking(v.Templates.Collected, "templates", v.Templates.Problem))
	case "vcenter.tasks":
		for _, task := range v.Tasks.Items {
			items = append(items, taskItem(task))
		}
		return newList(items, lacking(v.Tasks.Collected, "tasks", v.Tasks.Problem))
	case "vcenter.sessions":
		if !v.Sessions.Collected {
			return lacking(false, "session count", v.Sessions.Problem)
		}
		return types.Int(v.Sessions.Value)
	}
	if !v.Certificate.Collected {
		return lacking(false, "certificate", v.Certificate.Problem)
	}
	c := v.Certificate.Value
	return types.String(map[string]string{"vcenter.host": c.Host, "vcenter.thumbprint": c.SHA1, "vcenter.thumbprintSHA256": c.SHA256}[name])
}

func (s *Site) diskExists(volume snapshot.PersistentVolume) ref.Val {
	if s.disks == nil {
		s.disks = map[string]bool{}
		for _, disk := range s.VCenter.Volumes.Items {
			s.disks[disk.Handle] = disk.Exists
		}
	}
	if exists, known := s.disks[volume.Handle]; known {
		return types.Bool(exists)
	}
	return s.unknown(diagnose.VCenterGap("whether vCenter has the volumes' disks", s.VCenter.Volumes.Problem))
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
	case s.name == "logs":
		return r.allLogs(in)
	case strings.HasPrefix(s.name, "vcenter."):
		return r.site.fromVCenter(s.name)
	case in.narrowed && !s.workload:
		return r.site.objects(kube, r.kinds[s.name], in.cluster)
	}
	return r.site.objects(kube, r.kinds[s.name], "")
}

// allLogs is complete only with respect to the logs that the file says it needs.
func (r *run) allLogs(in *scope) *list {
	var items []ref.Val
	for _, kube := range slices.Compact([]*snapshot.Kube{&r.site.Management, in.workload}) {
		for _, name := range slices.Sorted(maps.Keys(r.logs)) {
			items = append(items, r.site.log(kube, name, r.logs[name], "").items...)
		}
	}
	r.steps += len(items) / 16
	var missing *types.Unknown
	needed := slices.DeleteFunc(slices.Clone(r.needs), func(s source) bool { return !s.log })
	for _, log := range needed {
		missing = types.MergeUnknowns(missing, missingFrom(r.read(in, log)))
	}
	if len(needed) == 0 {
		missing = r.site.unknown(diagnose.NewGap("the logs that would show it", `the rules name none under "needs"`))
	}
	return newList(items, missing)
}
