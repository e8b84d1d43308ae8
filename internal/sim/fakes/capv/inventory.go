package capv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/property"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/vrepro/vrepro/internal/sim/component"
)

// lookup finds things in one datacenter. Names and paths are resolved by govmomi's finder, as upstream.
type lookup struct {
	*find.Finder
	client     *vim25.Client
	datacenter *object.Datacenter
}

// datacenters holds those that the process has found, by the name asked for.
type datacenters map[string]foundDatacenter

type foundDatacenter struct {
	ref  types.ManagedObjectReference
	path string
}

func (known datacenters) open(ctx context.Context, client *vim25.Client, name string) (lookup, error) {
	finder := find.NewFinder(client, false)
	if _, ok := known[name]; !ok {
		found, err := finder.DatacenterOrDefault(ctx, name)
		if err != nil {
			return lookup{}, err
		}
		known[name] = foundDatacenter{ref: found.Reference(), path: found.InventoryPath}
	}
	datacenter := object.NewDatacenter(client, known[name].ref)
	datacenter.InventoryPath = known[name].path
	return lookup{Finder: finder.SetDatacenter(datacenter), client: client, datacenter: datacenter}, nil
}

func (l lookup) read(ctx context.Context, ref types.ManagedObjectReference, into mo.Reference, properties ...string) error {
	return property.DefaultCollector(l.client).RetrieveOne(ctx, ref, properties, into)
}

type uuidKind bool

const (
	byBIOSUUID     uuidKind = false
	byInstanceUUID uuidKind = true
)

// search returns nil if no VM has the UUID.
func (l lookup) search(ctx context.Context, kind uuidKind, id string) (*object.VirtualMachine, error) {
	found, err := object.NewSearchIndex(l.client).FindByUuid(ctx, l.datacenter, id, true, new(kind == byInstanceUUID))
	if err != nil {
		return nil, fmt.Errorf("error finding object by uuid %q: %w", id, err)
	}
	vm, _ := found.(*object.VirtualMachine)
	return vm, nil
}

func (l lookup) template(ctx context.Context, id string) (*object.VirtualMachine, error) {
	if uuid.Validate(id) == nil {
		template, err := l.search(ctx, byInstanceUUID, id)
		if err != nil {
			return nil, fmt.Errorf("error querying template by instance UUID: %w", err)
		}
		if template != nil {
			return template, nil
		}
	}
	template, err := l.VirtualMachine(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("unable to find template by name %q: %w", id, err)
	}
	return template, nil
}

// guestInfo returns a VM's name and one of its guestinfo values.
func (l lookup) guestInfo(ctx context.Context, vm *object.VirtualMachine, key string) (name, value string, err error) {
	var content mo.VirtualMachine
	if err := l.read(ctx, vm.Reference(), &content, "name", "config.extraConfig"); err != nil || content.Config == nil {
		return content.Name, "", err
	}
	return content.Name, object.OptionValueList(content.Config.ExtraConfig).StringMap()[key], nil
}

func isMissing(err error) bool {
	_, missing := errors.AsType[*find.NotFoundError](err)
	return missing
}

// actualVM is a VM as it was when it was found.
type actualVM struct {
	*object.VirtualMachine
	biosUUID, address string
	power             types.VirtualMachinePowerState
}

// findVM returns nil if vCenter answers that there is no such VM.
func (p *vmPass) findVM(ctx context.Context) (*actualVM, error) {
	vm, err := p.locateVM(ctx)
	if vm == nil {
		return nil, err
	}
	var content mo.VirtualMachine
	if err := p.inventory.read(ctx, vm.Reference(), &content, "config.uuid", "runtime.powerState", "guest.ipAddress"); err != nil {
		return nil, err
	}
	if content.Config == nil {
		return nil, fmt.Errorf("config.uuid is nil for vm %s", p)
	}
	actual := &actualVM{VirtualMachine: vm, biosUUID: content.Config.Uuid, power: content.Runtime.PowerState}
	if content.Guest != nil {
		actual.address = content.Guest.IpAddress
	}
	return actual, nil
}

// locateVM goes by the BIOS UUID once that is known. Until then the instance UUID finds a clone whose reply was
// lost, and failing that any VM of the right name is adopted.
func (p *vmPass) locateVM(ctx context.Context) (*object.VirtualMachine, error) {
	if id := p.vm.Spec.BiosUUID; id != "" {
		vm, err := p.inventory.search(ctx, byBIOSUUID, id)
		if vm != nil {
			p.log.Info(p.words("vm found by bios uuid", "VM found by bios uuid"))
		} else if err == nil {
			p.log.Info(p.words("vm not found by bios uuid", "VM not found by bios uuid"), p.words("biosuuid", "biosUUID"), id)
		}
		return vm, err
	}
	if vm, err := p.inventory.search(ctx, byInstanceUUID, string(p.vm.UID)); vm != nil || err != nil || p.env.Chooses("look-before-clone", "uuid") {
		return vm, err
	}
	folder, err := p.inventory.FolderOrDefault(ctx, p.vm.Spec.Folder)
	if err != nil {
		return nil, err
	}
	vm, err := p.inventory.VirtualMachine(ctx, path.Join(folder.InventoryPath, p.vm.Name))
	if isMissing(err) {
		return nil, nil
	}
	return vm, err
}

// newBIOSUUID stands in for vCenter's choice. It differs between VSphereVMs of one name and from that of a VM
// that was lost, and repeats with the seed.
func (p *vmPass) newBIOSUUID() string {
	return component.StableUUID(cmp.Or(p.vm.Spec.BiosUUID, "bios"), p.vm.Namespace, p.vm.Name, strconv.FormatInt(p.vm.CreationTimestamp.Unix(), 10))
}
