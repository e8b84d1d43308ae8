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
	// Older bundles lack the rest.
	Templates   section[vm]       `json:"templates"`
	Volumes     section[volume]   `json:"volumes"`
	Sessions    fact[int]         `json:"sessions"`
	Certificate fact[certificate] `json:"certificate"`
}

type fact[T any] struct {
	Value     T      `json:"value,omitzero"`
	Collected bool   `json:"collected"`
	Problem   string `json:"problem,omitempty"`
}

type certificate struct {
	Host   string `json:"host"`
	SHA1   string `json:"sha1"`
	SHA256 string `json:"sha256"`
}

type volume struct {
	Handle string `json:"handle"`
	Exists bool   `json:"exists"`
}

type section[T any] struct {
	Part
	Items []T `json:"items,omitempty"`
}

type vm struct {
	ID              string   `json:"id"`
	Name            string   `json:"name"`
	UUID            string   `json:"uuid"`
	PoweredOff      bool     `json:"poweredOff"`
	Disks           []disk   `json:"disks,omitempty"`
	Path            string   `json:"path,omitempty"`
	InstanceUUID    string   `json:"instanceUUID,omitempty"`
	ConnectionState string   `json:"connectionState,omitempty"`
	Snapshots       []string `json:"snapshots,omitempty"`
	SnapshotsKnown  bool     `json:"snapshotsKnown,omitempty"`
}

type disk struct {
	Device    string `json:"device"`
	Path      string `json:"path"`
	ID        string `json:"diskID,omitempty"`
	Datastore string `json:"datastore,omitempty"`
}

type task struct {
	At        time.Time `json:"at"`
	Operation string    `json:"operation"`
	Entity    string    `json:"entity"`
	Error     string    `json:"error,omitempty"`
	Fault     string    `json:"fault,omitempty"`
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
	saveVM := func(m snapshot.VM) vm {
		return vm{m.ID, m.Name, m.UUID, m.PoweredOff, each(m.Disks, func(d snapshot.Disk) disk { return disk(d) }),
			m.Path, m.InstanceUUID, m.ConnectionState, m.Snapshots, m.SnapshotsKnown}
	}
	return &VCenter{
		VMs:         save(v.VMs, saveVM),
		Templates:   save(v.Templates, saveVM),
		Volumes:     save(v.Volumes, func(d snapshot.Volume) volume { return volume(d) }),
		Sessions:    fact[int](v.Sessions),
		Certificate: fact[certificate]{certificate(v.Certificate.Value), v.Certificate.Collected, v.Certificate.Problem},
		Tasks:       save(v.Tasks, func(t snapshot.Task) task { return task(t) }),
		Libraries:   save(v.Libraries, func(l snapshot.Library) library { return library(l) }),
	}
}

// View returns the inventory. Locate finds where a VM is written.
func (v *VCenter) View(locate func(id string) snapshot.Origin) snapshot.VCenter {
	loadVM := func(m vm) snapshot.VM {
		disks := each(m.Disks, func(d disk) snapshot.Disk { return snapshot.Disk(d) })
		return snapshot.VM{ID: m.ID, Name: m.Name, UUID: m.UUID, PoweredOff: m.PoweredOff, Disks: disks, Origin: locate(m.ID),
			Path: m.Path, InstanceUUID: m.InstanceUUID, ConnectionState: m.ConnectionState, Snapshots: m.Snapshots, SnapshotsKnown: m.SnapshotsKnown}
	}
	return snapshot.VCenter{
		VMs:       load(v.VMs, loadVM),
		Templates: load(v.Templates, loadVM),
		Volumes:   load(v.Volumes, func(d volume) snapshot.Volume { return snapshot.Volume(d) }),
		Sessions:  snapshot.Fact[int](v.Sessions),
		Certificate: snapshot.Fact[snapshot.Certificate]{
			Value: snapshot.Certificate(v.Certificate.Value), Collected: v.Certificate.Collected, Problem: v.Certificate.Problem},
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
