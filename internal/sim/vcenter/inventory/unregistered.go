package inventory

import (
	"cmp"
	"slices"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// keepUnregistered keeps the record of a VM that is about to be unregistered. It stands in for the configuration file, which
// vcsim leaves empty.
func (b *Backend) keepUnregistered(vm *simulator.VirtualMachine) {
	record, _ := b.state.Load().vm(vm.Config.Uuid)
	record.PoweredOn, record.Address, record.Host, record.Connection = false, "", "", ""
	b.files.removeHome(vm.Config.Files.VmPathName)
	b.forgetUnregistered(record.Name)
	b.update(func(s *snapshot) { s.Unregistered = append(s.Unregistered, record) })
}

func (b *Backend) forgetUnregistered(name string) {
	b.update(func(s *snapshot) {
		s.Unregistered = slices.DeleteFunc(slices.Clone(s.Unregistered), func(vm VM) bool { return vm.Name == name })
	})
}

// ConfigFile is the path by which the VM is registered again.
func (vm VM) ConfigFile() string { return homePath(cmp.Or(vm.Datastore, Datastore), vm.Name) + ".vmx" }

// registerVM replaces vcsim's, which makes a blank VM.
func (b *Backend) registerVM(ctx *simulator.Context, req *types.RegisterVM_Task) (types.AnyType, types.BaseMethodFault) {
	records := b.state.Load().Unregistered
	i := slices.IndexFunc(records, func(vm VM) bool { return vm.ConfigFile() == canonicalPath(req.Path) })
	if i < 0 {
		return nil, fileNotFound(req.Path)
	}
	vm, fault := b.build(ctx, records[i], req.Host)
	if fault != nil {
		return nil, fault
	}
	b.forgetUnregistered(vm.Name)
	return vm.Self, nil
}
