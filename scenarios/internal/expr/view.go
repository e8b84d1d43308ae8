package expr

import (
	"cmp"
	"reflect"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"github.com/vrepro/vrepro/internal/cellib"
	"github.com/vrepro/vrepro/internal/masking"
	"github.com/vrepro/vrepro/internal/object"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/suggest"
)

// manifest is any Kubernetes object, as stored. The world never changes one that it has handed out.
type manifest = map[string]any

// view gives variables their values, and keeps them for as long as the world does not change. It is the library's Source.
type view struct {
	world      *sim.World
	facts      map[string]fact
	remembered map[string]any
	seen       int
	// objects are by cluster, then by resource.
	objects map[string]map[string][]manifest
	created map[string][]manifest
	// items are by the address of their manifest, so that each version of an object is read once.
	items     map[uintptr]*cellib.Item
	lines     []ref.Val
	inventory *sim.Inventory
	tooCostly error
	// noted has the VMs and disks that vCenter has had, which the timeline lacks.
	noted sim.Inventory
	// isPast makes each list hold every state that its objects have been in.
	isPast bool
	// withholding puts placeholders for the values of Secrets. shown has the variables that then read otherwise.
	withholding bool
	secrets     masking.Secrets
	shown       map[string]ref.Val
}

func newView(world *sim.World) *view {
	return &view{world: world, facts: facts(), remembered: map[string]any{}, items: map[uintptr]*cellib.Item{},
		shown:   map[string]ref.Val{"vcenter.password": withheld},
		objects: map[string]map[string][]manifest{}, created: map[string][]manifest{}}
}

// Forget is for after the world has dropped some of its past. Remembered values stay.
func (e *Env) Forget() {
	remembered, shown := e.view.remembered, e.view.shown
	*e.view = *newView(e.view.world)
	e.view.remembered, e.view.shown = remembered, shown
}

// NoteVM keeps a VM's state, so that a Claim can tell a list that has emptied from one that was always empty.
func (e *Env) NoteVM(vm sim.VM) { e.view.noted.VMs = append(e.view.noted.VMs, vm) }

// NoteDisks is NoteVM for disks that have just appeared.
func (e *Env) NoteDisks(paths []string) {
	noted := &e.view.noted
	noted.Disks = append(noted.Disks, paths...)
	for _, disk := range e.view.world.VCenter().Inventory().FirstClassDisks {
		if slices.Contains(paths, disk.Path) {
			noted.FirstClassDisks = append(noted.FirstClassDisks, disk)
		}
	}
}

// past returns a view of all that the world has held.
func (v *view) past(remembered map[string]any) *view {
	v.refresh()
	past, inventory := *v, *v.vcenter()
	inventory.VMs, inventory.Disks = slices.Concat(inventory.VMs, v.noted.VMs), slices.Concat(inventory.Disks, v.noted.Disks)
	inventory.FirstClassDisks = slices.Concat(inventory.FirstClassDisks, v.noted.FirstClassDisks)
	past.isPast, past.remembered, past.inventory, past.objects = true, remembered, &inventory, map[string]map[string][]manifest{}
	return &past
}

// earlierStates returns what each write in a cluster has replaced.
func (v *view) earlierStates(cluster string) (objects []manifest) {
	cluster = v.clusterName(cluster)
	for _, event := range v.world.Timeline() {
		if event.Where == cluster && event.Before != nil {
			objects = append(objects, event.Before)
		}
	}
	return objects
}

func (v *view) refresh() {
	timeline := v.world.Timeline()
	for _, event := range timeline[v.seen:] {
		v.inventory = nil
		if event.Before != nil || event.After != nil {
			clear(v.objects)
		}
		if event.Verb == "create" && event.Where == sim.Management {
			v.created[ResourceOf(event.Kind)] = append(v.created[ResourceOf(event.Kind)], event.After)
		}
	}
	v.seen = len(timeline)
}

// Objects implements cellib.Source.
func (v *view) Objects(cluster, resource string) (*cellib.List, error) {
	if _, known := apiKinds()[resource]; !known && !slices.Contains(ScopeOf(v.world).Own, resource) {
		return nil, suggest.Unknown("resource", resource, resources())
	}
	if v.objects[cluster] == nil {
		all, err := v.world.Objects(cluster)
		if err != nil {
			return nil, err
		}
		if v.isPast {
			all = append(all, v.earlierStates(cluster)...)
		}
		v.objects[cluster] = map[string][]manifest{}
		for _, o := range v.world.Declared(cluster, all) {
			name := ResourceOf(object.Fields(o).Text("kind"))
			v.objects[cluster][name] = append(v.objects[cluster][name], o)
		}
	}
	return v.list(cluster, v.objects[cluster][resource]), nil
}

func (v *view) list(cluster string, manifests []manifest) *cellib.List {
	return cellib.ListOf(manifests, func(m manifest) *cellib.Item { return v.item(cluster, m) })
}

func (v *view) item(cluster string, m manifest) *cellib.Item {
	address := reflect.ValueOf(m).Pointer()
	if v.items[address] == nil {
		v.items[address] = cellib.NewObject(cluster, new(object.FromMap(m)))
	}
	if v.withholding {
		return v.withoutValues(v.items[address])
	}
	return v.items[address]
}

// Now implements cellib.Source.
func (v *view) Now() time.Time { return v.world.Now() }

// Spend implements cellib.Source. CEL's own cost limit bounds a scenario's expressions.
func (v *view) Spend(int) {}

// Log implements cellib.Source.
func (v *view) Log(cluster, program, text string) *cellib.List {
	cluster, program = v.clusterName(cluster), cmp.Or(logAliases()[program], program)
	return v.logs().Filter(func(line *cellib.Item) bool {
		return strings.Contains(line.Name, text) && line.Field("component") == program && line.Field("cluster") == cluster
	})
}

// logAliases are the components whose logs detectors call by another name.
func logAliases() map[string]string {
	return map[string]string{"kcp": "kubeadm-control-plane", "cabpk": "kubeadm-bootstrap", "vmop": "vm-operator",
		"cpi": "cloud-provider", "kcm": "kube-controller-manager"}
}

func (v *view) clusterName(cluster string) string {
	if cluster == sim.Workload {
		return v.world.Shape().Clusters[0].Key()
	}
	return cluster
}

func (v *view) guestFile(c cellib.Call) any {
	files, _ := v.world.GuestFiles(c.Text(0))
	return files[c.Text(1)]
}

func (v *view) vcenter() *sim.Inventory {
	if v.inventory == nil {
		v.inventory = new(v.world.VCenter().Inventory())
		v.inventory.Tasks = slices.DeleteFunc(v.inventory.Tasks, func(t sim.Task) bool { return t.At.Before(v.world.Started()) })
	}
	return v.inventory
}

// Logs returns the lines logged since the world was handed out.
func Logs(world *sim.World) []sim.LogLine {
	lines := world.Logs()
	return lines[sort.Search(len(lines), func(i int) bool { return !lines[i].At.Before(world.Started()) }):]
}

// Parent implements interpreter.Activation.
func (v *view) Parent() interpreter.Activation { return nil }

// ResolveName implements interpreter.Activation.
func (v *view) ResolveName(name string) (any, bool) {
	if shown, ok := v.shown[name]; ok && v.withholding {
		return shown, true
	}
	if fact, ok := v.facts[name]; ok {
		return fact.value(v), true
	}
	if resource, ok := strings.CutPrefix(name, "created."); ok {
		return v.list(sim.Management, v.created[resource]), true
	}
	cluster := sim.Management
	if resource, ok := strings.CutPrefix(name, "workload."); ok {
		cluster, name = sim.Workload, resource
	}
	if _, isResource := slices.BinarySearch(resources(), name); !isResource {
		value, ok := v.remembered[name]
		return value, ok
	}
	objects, err := v.Objects(cluster, name)
	return objects, err == nil
}

func each[T, U any](items []T, convert func(T) U) (converted []U) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}
