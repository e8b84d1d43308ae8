package inventory

import (
	"cmp"
	"path"
	"slices"

	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/vrepro/vrepro/internal/sim/vcenter/wire"
)

// Target names the entity that a request calls, if there is one.
func (b *Backend) Target(req *wire.Request) string {
	if req.IsSOAP() {
		return b.entityName(req.This)
	}
	return b.state.Load().restTarget(req.HTTP)
}

func (b *Backend) entityName(ref types.ManagedObjectReference) (name string) {
	if entity, ok := b.registry.Get(ref).(mo.Entity); ok {
		b.withObject(entity, func() { name = entity.Entity().Name })
	}
	return name
}

// Subjects names what a call acts on, creates, searches for or reads.
func (b *Backend) Subjects(req *wire.Request) []string {
	names := []string{req.Target}
	byIdentifier := func(id string) {
		names = append(names, id)
		for _, vm := range b.state.Load().VMs {
			if id != "" && (vm.UUID == id || vm.InstanceUUID == id || vm.Address == GuestAddress(id)) {
				names = append(names, vm.Name)
			}
		}
	}
	byFilter := func(filters []types.PropertyFilterSpec) {
		for _, filter := range filters {
			for _, object := range filter.ObjectSet {
				names = append(names, b.entityName(object.Obj))
			}
		}
	}
	switch body := req.Decode().(type) {
	case *types.FindByUuid:
		byIdentifier(body.Uuid)
	case *types.FindAllByUuid:
		byIdentifier(body.Uuid)
	case *types.FindByIp:
		byIdentifier(body.Ip)
	case *types.FindByDnsName:
		names = append(names, body.DnsName)
	case *types.FindChild:
		names = append(names, body.Name)
	case *types.FindByInventoryPath:
		names = append(names, path.Base(body.InventoryPath))
	case *types.RetrieveProperties:
		byFilter(body.SpecSet)
	case *types.RetrievePropertiesEx:
		byFilter(body.SpecSet)
	default:
		names = append(names, namedTarget(body))
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// namedTarget returns the target of a task that is not about the object called.
func namedTarget(body types.AnyType) string {
	switch req := body.(type) {
	case *types.CloneVM_Task:
		return req.Name
	case *types.CreateVM_Task:
		return req.Config.Name
	case *types.AddHost_Task:
		return req.Spec.HostName
	case *types.RegisterVM_Task:
		return cmp.Or(req.Name, req.Path)
	case *types.CreateDisk_Task:
		return req.Spec.Name
	case *types.DeleteVStorageObject_Task:
		return req.Id.Id
	case *types.CreateVirtualDisk_Task:
		return canonicalPath(req.Name)
	case *types.DeleteVirtualDisk_Task:
		return canonicalPath(req.Name)
	case *types.MoveVirtualDisk_Task:
		return canonicalPath(req.SourceName)
	case *types.DeleteDatastoreFile_Task:
		return canonicalPath(req.Name)
	}
	return ""
}
