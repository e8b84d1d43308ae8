package rules

import (
	"slices"
	"sync"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/vrepro/vrepro/internal/cellib"
	"github.com/vrepro/vrepro/tools/internal/disks"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// vCenter keeps what rules have asked of vCenter's inventory.
type vCenter struct {
	variables map[string]ref.Val
	vms       map[*snapshot.VM]*cellib.Item
	inventory func() disks.Inventory
	disks     map[*snapshot.Kube]disks.Disks
	// exists is by the handle of a volume that was looked up.
	exists map[string]bool
}

func newVCenter(v *snapshot.VCenter) vCenter {
	exists := map[string]bool{}
	for _, disk := range v.Volumes.Items {
		exists[disk.Handle] = disk.Exists
	}
	return vCenter{
		variables: map[string]ref.Val{}, vms: map[*snapshot.VM]*cellib.Item{}, disks: map[*snapshot.Kube]disks.Disks{}, exists: exists,
		inventory: sync.OnceValue(func() disks.Inventory { return disks.NewInventory(v.VMs.Items) }),
	}
}

// Library is the record of a content library.
type Library struct {
	ID         string   `json:"id"`
	Name       string   `json:"name"`
	Subscribed bool     `json:"subscribed"`
	Items      []string `json:"items"`
}

func (s *Site) fromVCenter(name string) ref.Val {
	if s.vCenter.variables[name] == nil {
		s.vCenter.variables[name] = s.readVCenter(name)
	}
	return s.vCenter.variables[name]
}

func (s *Site) lacking(collected bool, what, problem string) *types.Unknown {
	if collected {
		return nil
	}
	return s.unknown(VCenterGap("vCenter's "+what, problem))
}

func (s *Site) readVCenter(name string) ref.Val {
	v := &s.VCenter
	switch name {
	case "vcenter.vms":
		all := slices.Concat(s.vmItems(v.VMs.Items, false), s.fromVCenter("vcenter.templates").(*cellib.List).Items)
		return cellib.NewList(all, s.lacking(v.VMs.Collected, "virtual machines", v.VMs.Problem))
	case "vcenter.templates":
		return cellib.NewList(s.vmItems(v.Templates.Items, true), s.lacking(v.Templates.Collected, "templates", v.Templates.Problem))
	case "vcenter.tasks":
		return cellib.ListOf(v.Tasks.Items, func(t snapshot.Task) *cellib.Item {
			task := cellib.Task{At: t.At, Method: t.Operation, Target: t.Entity, Fault: t.Fault, Message: t.Error}
			return task.Item().With(s.neverCollected("client", "details"))
		}).Lacking(s.lacking(v.Tasks.Collected, "tasks", v.Tasks.Problem))
	case "vcenter.libraries":
		return cellib.ListOf(v.Libraries.Items, func(l snapshot.Library) *cellib.Item {
			return cellib.NewRecord(l.Name, Library{ID: l.ID, Name: l.Name, Subscribed: l.Subscribed, Items: l.Items})
		}).Lacking(s.lacking(v.Libraries.Collected, "content libraries", v.Libraries.Problem))
	case "vcenter.sessions":
		if !v.Sessions.Collected {
			return s.lacking(false, "session count", v.Sessions.Problem)
		}
		return types.Int(v.Sessions.Value)
	}
	if !v.Certificate.Collected {
		return s.lacking(false, "certificate", v.Certificate.Problem)
	}
	c := v.Certificate.Value
	return types.String(map[string]string{"vcenter.host": c.Host, "vcenter.thumbprint": c.SHA1, "vcenter.thumbprintSHA256": c.SHA256}[name])
}

// neverCollected stands for the fields of a record that only a world knows.
func (s *Site) neverCollected(names ...string) map[string]any {
	fields, unknown := map[string]any{}, s.unknown(NewGap("a field that only a simulated world has", ""))
	for _, name := range names {
		fields[name] = unknown
	}
	return fields
}

func (s *Site) vmItems(vms []snapshot.VM, template bool) (items []ref.Val) {
	notCollected := s.unknown(VCenterGap("the snapshots and connection state of vCenter's virtual machines", ""))
	noFlags := s.unknown(VCenterGap("config.flags of vCenter's virtual machines", ""))
	for i, vm := range vms {
		record := cellib.VM{Name: vm.Name, Path: vm.Path, UUID: vm.UUID, InstanceUUID: vm.InstanceUUID, Template: template,
			PoweredOn: !vm.PoweredOff, Connection: vm.ConnectionState, ConnectionState: vm.ConnectionState}
		for _, disk := range vm.Disks {
			if record.Disks = append(record.Disks, disk.Path); disk.ID != "" {
				record.DiskIDs = append(record.DiskIDs, disk.ID)
			}
		}
		fields := s.neverCollected("host", "boots", "address", "macs", "rootDisk", "datastore", "extraConfig")
		if record.DiskUUIDEnabled = vm.DiskUUIDEnabled != nil && *vm.DiskUUIDEnabled; vm.DiskUUIDEnabled == nil {
			fields["diskUUIDEnabled"] = noFlags
		}
		if fields["snapshots"] = vm.Snapshots; !vm.SnapshotsKnown {
			fields["snapshots"] = notCollected
		}
		if vm.ConnectionState == "" {
			fields["connection"], fields["connectionState"] = notCollected, notCollected
		}
		s.vCenter.vms[&vms[i]] = record.Item(vm.Origin).With(fields)
		items = append(items, s.vCenter.vms[&vms[i]])
	}
	return items
}

func (s *Site) disksOf(kube *snapshot.Kube) disks.Disks {
	if _, ok := s.vCenter.disks[kube]; !ok {
		s.vCenter.disks[kube] = s.vCenter.inventory().Of(kube)
	}
	return s.vCenter.disks[kube]
}

// Listing is the record of a disks.Listing.
type Listing struct {
	VM       *cellib.Item `json:"vm"`
	Path     string       `json:"path"`
	Device   string       `json:"device"`
	Node     string       `json:"node"`
	Attached bool         `json:"attached"`
	Proven   bool         `json:"proven"`
	Shared   bool         `json:"shared"`
	Stale    bool         `json:"stale"`
}

// allNodes is nil if a VM that no Node claims has none.
func (s *Site) allNodes(kube *snapshot.Kube) *types.Unknown {
	if state := kube.Listed(snapshot.KindNode); !state.Collected {
		return s.unknown(KindGap(kube, snapshot.KindNode, state.Problem))
	}
	return nil
}

func (s *Site) listings(kube *snapshot.Kube, volume snapshot.Raw) any {
	vms, otherNodes := s.fromVCenter("vcenter.vms"), s.allNodes(kube)
	return cellib.ListOf(s.disksOf(kube).Listings(volume), func(l disks.Listing) *cellib.Item {
		item := cellib.NewRecord(l.Disk.Path, Listing{s.vCenter.vms[l.VM], l.Disk.Path, l.Disk.Device, l.Node, l.Attached, l.Proven, l.Shared, l.Stale})
		item.Quote = func() cellib.Quote {
			return cellib.Quote{Source: "vCenter", Text: "VM " + l.VM.Name + " lists " + l.Disk.Path}
		}
		if otherNodes != nil && l.Node == "" {
			item.With(map[string]any{"node": otherNodes, "attached": otherNodes})
		}
		if otherNodes != nil && l.VM.PoweredOff && !l.Shared {
			item.With(map[string]any{"stale": otherNodes})
		}
		return item
	}).Lacking(cellib.MissingFrom(vms))
}

func (s *Site) reporters(kube *snapshot.Kube, volume snapshot.Raw) any {
	var nodes []ref.Val
	for _, node := range s.disksOf(kube).Reporters(volume) {
		nodes = append(nodes, s.list(kube, snapshot.KindNode).Named(node.Name).Items...)
	}
	return cellib.NewList(nodes, s.allNodes(kube))
}

// disk is the volume's datastore path. That of a CSI volume shows only in a VM that lists it.
func (s *Site) disk(kube *snapshot.Kube, volume snapshot.Raw) any {
	if path := snapshot.VolumeDisk(volume); path != "" {
		return path
	}
	if listings := s.disksOf(kube).Listings(volume); len(listings) > 0 {
		return listings[0].Disk.Path
	}
	return ""
}

func (s *Site) diskExists(_ *snapshot.Kube, volume snapshot.Raw) any {
	if exists, known := s.vCenter.exists[snapshot.VolumeHandle(volume)]; known {
		return exists
	}
	return s.unknown(VCenterGap("whether vCenter has the volumes' disks", s.VCenter.Volumes.Problem))
}
