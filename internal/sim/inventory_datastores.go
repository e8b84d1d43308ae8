package sim

import (
	"cmp"

	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
	"github.com/vrepro/vrepro/internal/suggest"
)

// Datastore is a datastore, with the hosts that mount it.
type Datastore = inventory.Store

// FirstDatastore is the one that every world begins with.
const FirstDatastore = inventory.Datastore

// DatastoreStates lists what SetDatastore accepts.
func DatastoreStates() []string { return inventory.DatastoreStates() }

// CheckDatastoreName refuses a name that no datastore can have.
func CheckDatastoreName(name string) error { return inventory.CheckDatastoreName(name) }

// AddDatastore adds an empty datastore, which those hosts mount. Without any, all that there are do.
func (v *VCenter) AddDatastore(name string, hosts []string) error {
	if err := v.checkHosts(hosts); err != nil {
		return err
	}
	if len(hosts) == 0 {
		for _, host := range v.Inventory().Hosts {
			hosts = append(hosts, host.Name)
		}
	}
	return v.VCenter.AddDatastore(name, hosts)
}

// MountDatastore makes those hosts mount a datastore, and no other. A host keeps one that its VMs have files on.
func (v *VCenter) MountDatastore(name string, hosts []string) error {
	if err := cmp.Or(v.checkDatastore(name), v.checkHosts(hosts)); err != nil {
		return err
	}
	return v.VCenter.MountDatastore(name, hosts)
}

// SetDatastore puts a datastore in one of the DatastoreStates.
func (v *VCenter) SetDatastore(name, state string) error {
	if err := cmp.Or(v.checkDatastore(name), suggest.Check("datastore state", state, DatastoreStates())); err != nil {
		return err
	}
	return v.VCenter.SetDatastore(name, state)
}

func (v *VCenter) checkHosts(names []string) error {
	for _, name := range names {
		if _, err := v.hostState(name); err != nil {
			return err
		}
	}
	return nil
}

func (v *VCenter) checkDatastore(name string) error {
	var names []string
	for _, store := range v.Inventory().Datastores {
		names = append(names, store.Name)
	}
	return suggest.Check("datastore", name, names)
}
