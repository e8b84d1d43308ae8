package fix_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/vrepro/vrepro/tools/internal/redact"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
	"github.com/vrepro/vrepro/tools/internal/testsite"
)

// forSeeds calls check with each twist of each incident, alone and then with a second one. Build makes that site anew.
func forSeeds(t *testing.T, check func(name, incident string, random *rand.Rand, build func() *snapshot.Snapshot)) {
	for _, incident := range testsite.Incidents() {
		all := twists(incident)
		for i, first := range all {
			for seed := range uint64(8) {
				random, second := rand.New(rand.NewPCG(seed, uint64(i))), all[0]
				if other := all[random.IntN(len(all))]; seed%2 == 1 && other.name != first.name {
					second = other
				}
				check(fmt.Sprintf("%s, %s, %s, seed %d", incident, first.name, second.name, seed), incident, random, func() *snapshot.Snapshot {
					s := testsite.Broken(t, incident, "")
					first.change(s)
					second.change(s)
					return s
				})
			}
		}
	}
}

// hider takes a part out of the evidence.
type hider func(*rand.Rand)

// hide leaves none of the list, or some of it.
func hide[T any](list *snapshot.List[T]) hider {
	return func(random *rand.Rand) {
		all := random.IntN(2) == 0
		list.Items, list.Collected = slices.DeleteFunc(slices.Clone(list.Items), func(T) bool { return all || random.IntN(2) == 0 }), false
	}
}

func hiders(s *snapshot.Snapshot) map[string]hider {
	all := map[string]hider{
		"VMs": hide(&s.VCenter.VMs), "libraries": hide(&s.VCenter.Libraries), "tasks": hide(&s.VCenter.Tasks),
		"workload clusters": func(*rand.Rand) { s.Workloads = nil },
		"datastores' IDs": func(*rand.Rand) {
			for _, vm := range s.VCenter.VMs.Items {
				for i := range vm.Disks {
					vm.Disks[i].Datastore = ""
				}
			}
		},
		"inventory paths": func(*rand.Rand) {
			for i := range s.VCenter.VMs.Items {
				s.VCenter.VMs.Items[i].Path = ""
			}
		},
		"variables": func(*rand.Rand) {
			if slices.ContainsFunc(s.Management.All(snapshot.KindCluster), func(c snapshot.Raw) bool { return strings.Contains(string(c.JSON), `"volumes"`) }) {
				setVolumes(s, `"`+redact.Mark+`"`)
			}
		},
	}
	for _, k := range s.Kubes() {
		all[k.Name+"'s logs"] = func(*rand.Rand) { k.Logs = nil }
		for kind, objects := range k.Raw {
			// Whole lists are many, and most are empty and read by nothing. Those go together.
			name, earlier := k.Name+"'s "+kind.String(), hider(func(*rand.Rand) {})
			if len(objects.Items) == 0 && !slices.Contains([]snapshot.Kind{snapshot.KindHealthCheck, snapshot.KindNode, snapshot.KindPod}, kind) {
				if name = k.Name + "'s empty lists"; all[name] != nil {
					earlier = all[name]
				}
			}
			all[name] = func(random *rand.Rand) { earlier(random); hide(&objects.List)(random) }
		}
	}
	return all
}

// Each round hides parts one by one in a random order until none is left, and compares every plan with the first.
func TestHidingEvidenceNeverMakesAPlanMoreDestructive(t *testing.T) {
	planned := 0
	forSeeds(t, func(name, incident string, random *rand.Rand, build func() *snapshot.Snapshot) {
		s := build()
		whole, _ := planOf(incident, s)
		allowed := harms(whole)
		if slices.Contains(allowed, "delete erp-cp-new") {
			allowed = append(allowed, "annotate erp-cp-new")
		}
		// A Ready Node only casts doubt on the cause. The doubled mounts are a fault either way, and undo restores them.
		if strings.Contains(name, readyNode) {
			allowed = append(allowed, "Remove the mounts at /var/lib/etcd from KubeadmControlPlane prod/erp-cp")
		}
		parts := hiders(s)
		names := slices.Sorted(maps.Keys(parts))
		random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		for i, part := range names {
			parts[part](random)
			plan, _ := planOf(incident, s)
			for _, harm := range harms(plan) {
				if planned++; !slices.Contains(allowed, harm) {
					t.Errorf("%s: without %q the plan has %q", name, names[:i+1], harm)
					return
				}
			}
		}
	})
	if planned == 0 {
		t.Error("no plan was made from less evidence, so nothing was compared")
	}
}

// addStrangers adds what has nothing to do with the cluster, under names that resemble its own.
func addStrangers(t *testing.T, s *snapshot.Snapshot, incident string, random *rand.Rand) {
	own := slices.Clone(s.VCenter.VMs.Items)
	for n := range 1 + random.IntN(3) {
		// The same incident, with the same names, in another namespace and another datacenter.
		twin, suffix := testsite.Broken(t, incident, ""), fmt.Sprint("-", n)
		namespace := []string{"aaa", "zzz"}[random.IntN(2)] + suffix
		for kind, objects := range twin.Management.Raw {
			for _, object := range objects.Items {
				// A binding would tie it to the library, and one CAPV serves every cluster.
				if kind.Managing() && object.Namespace != "" && kind != snapshot.KindSourceBinding && kind != snapshot.KindVSphereVM {
					add(&s.Management, kind, "%s", strings.Replace(string(object.JSON), `"namespace":"`+object.Namespace+`"`, `"namespace":"`+namespace+`"`, 1))
				}
			}
		}
		workload := twin.Workloads[0]
		workload.Name, s.Workloads = namespace+"/twin", append(s.Workloads, workload)
		for _, node := range workload.All(snapshot.KindNode) {
			amend(workload, snapshot.KindNode, node.Name, `{"spec":{"providerID":"vsphere://`+node.Name+suffix+`"}}`)
		}
		for _, vm := range own {
			vm.ID, vm.UUID, vm.Path, vm.PoweredOff = vm.ID+suffix, vm.Name+suffix, "/far"+suffix+"/vm/"+vm.Name, random.IntN(2) == 0
			vm.Disks = slices.Clone(vm.Disks)
			for i, disk := range vm.Disks {
				if disk.Datastore != "" {
					vm.Disks[i].Datastore += "-far" + suffix
				}
			}
			// A neighbour has files of the same names in its own folder.
			neighbour := snapshot.VM{ID: "near-" + vm.ID, Name: "near" + suffix, UUID: "near-" + vm.UUID, PoweredOff: true, Path: "/east/vm/near"}
			neighbour.Disks = []snapshot.Disk{{Path: "[LocalDS_0] near/os.vmdk"}, {Path: "[LocalDS_0] near/data.vmdk", Datastore: "datastore-1"}}
			s.VCenter.VMs.Items = slices.Insert(s.VCenter.VMs.Items, random.IntN(len(s.VCenter.VMs.Items)+1), vm, neighbour)
		}
		s.VCenter.Libraries.Items = slices.Insert(s.VCenter.Libraries.Items, 0, snapshot.Library{ID: namespace, Name: namespace, Items: []string{"renamed", "photon-1"}})
	}
}

func TestStrangersNeverChangeAPlan(t *testing.T) {
	forSeeds(t, func(name, incident string, random *rand.Rand, build func() *snapshot.Snapshot) {
		outcome := func(s *snapshot.Snapshot) string {
			plan, err := planOf(incident, s)
			if err != nil {
				return "a refusal"
			}
			return string(must(json.Marshal(plan)))
		}
		s := build()
		// A Node is tied to its VM by its provider ID, as on any site.
		amend(s.Workloads[0], snapshot.KindNode, "node-b", `{"spec":{"providerID":"vsphere://b"}}`)
		before := outcome(s)
		if addStrangers(t, s, incident, random); outcome(s) != before {
			_, err := planOf(incident, s)
			t.Errorf("%s: the plan changed (%v)", name, err)
		}
	})
}
