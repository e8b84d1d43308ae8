package sim

import (
	"context"
	"errors"

	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
	"github.com/vrepro/vrepro/internal/suggest"
)

// Host is an ESXi host.
type Host = inventory.Host

// HostStates lists what SetHost accepts.
func HostStates() []string { return inventory.HostStates() }

// AddHost adds an empty host to the cluster.
func (v *VCenter) AddHost(ctx context.Context, name string) error {
	return v.inSession(ctx, func(s *vsphere.Session) error { return s.AddHost(ctx, name) })
}

// Destination is where a VM goes. Its Disk is named as for AttachDisk.
type Destination = vsphere.Destination

// Migrate moves a VM or a template to another host or datastore, or both, without stopping it.
func (v *VCenter) Migrate(ctx context.Context, vm string, to Destination) (err error) {
	if to.Host != "" {
		_, err = v.hostState(to.Host)
	}
	if to.Datastore != "" && err == nil {
		err = v.checkDatastore(to.Datastore)
	}
	if to.Disk != "" && err == nil {
		to.Disk, err = v.diskPath(to.Disk)
	}
	if err != nil {
		return err
	}
	return v.onVM(ctx, vm, func(s *vsphere.Session, ctx context.Context, vm vsphere.VM) error { return s.Migrate(ctx, vm, to) })
}

// SetHost brings a host to one of the HostStates, from any other. The VMs of a host that has failed stay off.
func (v *VCenter) SetHost(ctx context.Context, name, state string) error {
	present, err := v.hostState(name)
	if err := errors.Join(err, suggest.Check("host state", state, HostStates())); err != nil || present == state {
		return err
	}
	if state == inventory.HostFailed {
		return v.FailHost(name, false)
	}
	return v.inSession(ctx, func(s *vsphere.Session) error {
		if state == inventory.HostDisconnected && present != inventory.HostFailed {
			return s.DisconnectHost(ctx, name)
		}
		if err := v.reach(ctx, s, name, present); err != nil {
			return err
		}
		// Maintenance mode outlasts a disconnection or a failure.
		switch present, _ := v.hostState(name); {
		case present == state:
			return nil
		case state == inventory.HostDisconnected:
			return s.DisconnectHost(ctx, name)
		case state == inventory.HostInMaintenance:
			return s.EnterMaintenance(ctx, name)
		}
		return s.ExitMaintenance(ctx, name)
	})
}

// reach makes a host answer vCenter again.
func (v *VCenter) reach(ctx context.Context, s *vsphere.Session, name, state string) error {
	switch state {
	case inventory.HostFailed:
		return v.RepairHost(name)
	case inventory.HostDisconnected:
		return s.ReconnectHost(ctx, name)
	}
	return nil
}

// FailOver makes a host fail, and restarts its running VMs on another, as vSphere HA does.
func (v *VCenter) FailOver(name string) error {
	if _, err := v.hostState(name); err != nil {
		return err
	}
	return v.FailHost(name, true)
}

func (v *VCenter) hostState(name string) (string, error) {
	var names []string
	for _, host := range v.Inventory().Hosts {
		if host.Name == name {
			return host.State, nil
		}
		names = append(names, host.Name)
	}
	return "", suggest.Unknown("host", name, names)
}
