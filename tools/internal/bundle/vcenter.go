package bundle

import (
	"time"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// VCenter is the inventory. It has types of its own, so that the format does not change with the snapshot's.
type VCenter struct {
	VMs       section[vm]      `json:"vms"`
	Tasks     section[task]    `json:"tasks"`
	Libraries section[library] `json:"libraries"`
}

type section[T any] struct {
	Part
	Items []T `json:"items,omitempty"`
}

type vm struct {
	ID         string `json:"id"`
	Name       string `json:"name"`
	UUID       string `json:"uuid"`
	PoweredOff bool   `json:"poweredOff"`
	Disks      []disk `json:"disks,omitempty"`
}

type disk struct {
	Device string `json:"device"`
	Path   string `json:"path"`
}

type task struct {
	At        time.Time `json:"at"`
	Operation string    `json:"operation"`
	Entity    string    `json:"entity"`
	Error     string    `json:"error,omitempty"`
}

type library struct {
	ID         string   `json:"id"`
	Name       string   `json:"name"`
	Subscribed bool     `json:"subscribed"`
	Items      []string `json:"items,omitempty"`
}

// vCenterOf is nil if no vCenter was tried.
func vCenterOf(v snapshot.VCenter) *VCenter {
	if v.VMs.State() == (snapshot.State{}) {
		return nil
	}
	return &VCenter{
		VMs: save(v.VMs, func(m snapshot.VM) vm {
			return vm{m.ID, m.Name, m.UUID, m.PoweredOff, each(m.Disks, func(d snapshot.Disk) disk { return disk(d) })}
		}),
		Tasks:     save(v.Tasks, func(t snapshot.Task) task { return task(t) }),
		Libraries: save(v.Libraries, func(l snapshot.Library) library { return library(l) }),
	}
}

// View returns the inventory. Locate finds where a VM is written.
func (v *VCenter) View(locate func(id string) snapshot.Origin) snapshot.VCenter {
	return snapshot.VCenter{
		VMs: load(v.VMs, func(m vm) snapshot.VM {
			disks := each(m.Disks, func(d disk) snapshot.Disk { return snapshot.Disk(d) })
			return snapshot.VM{ID: m.ID, Name: m.Name, UUID: m.UUID, PoweredOff: m.PoweredOff, Disks: disks, Origin: locate(m.ID)}
		}),
		Tasks:     load(v.Tasks, func(t task) snapshot.Task { return snapshot.Task(t) }),
		Libraries: load(v.Libraries, func(l library) snapshot.Library { return snapshot.Library(l) }),
	}
}

func save[T, U any](list snapshot.List[T], convert func(T) U) section[U] {
	return section[U]{Part: partOf(list.State()), Items: each(list.Items, convert)}
}

func load[T, U any](s section[T], convert func(T) U) snapshot.List[U] {
	return snapshot.List[U]{Items: each(s.Items, convert), Collected: s.Status != "" && s.Err() == nil, Problem: s.Problem}
}

func each[T, U any](items []T, convert func(T) U) []U {
	var converted []U
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}
