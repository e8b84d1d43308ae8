package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/types"
)

var datastoreName = regexp.MustCompile(`^\w([\w .()-]{0,40}[\w)])?$`)

// CheckDatastoreName refuses a name that a datastore path could not hold.
func CheckDatastoreName(name string) error {
	if !datastoreName.MatchString(name) {
		return fmt.Errorf("%q is not a datastore's name: use at most 42 letters, digits, inner spaces and _.()-", name)
	}
	return nil
}

type datastore struct {
	*simulator.Datastore
	state DatastoreState
}

// AddDatastore adds an empty datastore, which those hosts mount.
func (b *Backend) AddDatastore(name string, hosts []string) error {
	if err := CheckDatastoreName(name); err != nil {
		return err
	}
	if b.findDatastore(name) != nil {
		return fmt.Errorf("the datastore %q exists already", name)
	}
	mounting, err := b.findHosts(hosts)
	if err != nil {
		return err
	}
	dir := b.files.local("[" + name + "]")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	reply := b.storageOf(mounting[0]).CreateLocalDatastore(b.admin, &types.CreateLocalDatastore{Name: name, Path: dir})
	if err := callError(reply); err != nil {
		return err
	}
	ref := reply.(*methods.CreateLocalDatastoreBody).Res.Returnval
	store := &datastore{Datastore: b.registry.Get(ref).(*simulator.Datastore), state: DatastoreNormal}
	// vcsim lets the browser share its host's list.
	b.registry.Get(store.Browser).(*simulator.HostDatastoreBrowser).Datastore = []types.ManagedObjectReference{ref}
	b.datastores = append(b.datastores, store)
	slices.SortFunc(b.datastores, func(a, b *datastore) int { return cmp.Compare(a.Name, b.Name) })
	return b.MountDatastore(name, hosts)
}

// MountDatastore makes those hosts mount a datastore, and no other. A host keeps one that its VMs have files on.
func (b *Backend) MountDatastore(name string, hosts []string) error {
	store := b.findDatastore(name)
	if store == nil {
		return fmt.Errorf("there is no datastore %q", name)
	}
	mounting, err := b.findHosts(hosts)
	if err != nil {
		return err
	}
	for _, vm := range b.machines() {
		if host := b.hostOf(vm); !slices.Contains(mounting, host) && slices.Contains(filesOf(vm).datastores(), name) {
			return fmt.Errorf("host %s cannot unmount %s, which VM %s uses", host.Name, name, vm.Name)
		}
	}
	for _, host := range b.hosts() {
		b.setMounted(b.admin, host, store, slices.Contains(mounting, host))
	}
	return nil
}

func (b *Backend) findHosts(names []string) (hosts []*simulator.HostSystem, err error) {
	if len(names) == 0 {
		return nil, errors.New("a datastore needs a host that mounts it")
	}
	for _, name := range names {
		host := b.findHost(name)
		if host == nil {
			return nil, fmt.Errorf("there is no host %q", name)
		}
		hosts = append(hosts, host)
	}
	return hosts, nil
}

func (b *Backend) storageOf(host *simulator.HostSystem) *simulator.HostDatastoreSystem {
	return b.registry.Get(*host.ConfigManager.DatastoreSystem).(*simulator.HostDatastoreSystem)
}

func (b *Backend) setMounted(ctx *simulator.Context, host *simulator.HostSystem, store *datastore, mounted bool) {
	refs := slices.DeleteFunc(slices.Clone(host.Datastore), func(ref types.ManagedObjectReference) bool { return ref == store.Self })
	mounts := slices.DeleteFunc(slices.Clone(store.Host), func(mount types.DatastoreHostMount) bool { return mount.Key == host.Self })
	if mounted {
		info := types.HostMountInfo{AccessMode: string(types.HostMountModeReadWrite), Mounted: new(true), Accessible: new(true)}
		refs, mounts = append(refs, store.Self), append(mounts, types.DatastoreHostMount{Key: host.Self, MountInfo: info})
	}
	for _, vm := range b.machinesOn(host) {
		b.refreshLayout(ctx, vm)
	}
	ctx.WithLock(host, func() { host.Datastore, b.storageOf(host).Datastore = refs, refs })
	ctx.WithLock(store.Datastore, func() { store.Host = mounts })
}

// refreshLayout makes vcsim forget the files that a VM has had. It would panic at one that the host cannot reach.
func (b *Backend) refreshLayout(ctx *simulator.Context, vm *simulator.VirtualMachine) {
	ctx.WithLock(vm, func() {
		vm.Datastore = nil
		vm.RefreshStorageInfo(ctx, nil)
	})
	for _, store := range b.datastores {
		if slices.Contains(vm.Datastore, store.Self) {
			b.registry.AddReference(ctx, store.Datastore, &store.Vm, vm.Self)
		} else {
			b.registry.RemoveReference(ctx, store.Datastore, &store.Vm, vm.Self)
		}
	}
}

func (b *Backend) findDatastore(name string) *datastore {
	for _, store := range b.datastores {
		if store.Name == name {
			return store
		}
	}
	return nil
}

// datastoreOf returns that of a checked path.
func (b *Backend) datastoreOf(path string) *datastore {
	name, _, _ := splitPath(path)
	return b.findDatastore(name)
}

// homeOf returns the datastore of a VM's configuration.
func (b *Backend) homeOf(vm *simulator.VirtualMachine) *datastore {
	return b.datastoreOf(vm.Config.Files.VmPathName)
}

// resolveDatastore returns the datastore that a request names, or otherwise if it names none.
func (b *Backend) resolveDatastore(ref *types.ManagedObjectReference, otherwise *datastore) (*datastore, types.BaseMethodFault) {
	if ref == nil {
		return otherwise, nil
	}
	for _, store := range b.datastores {
		if store.Self == *ref {
			return store, nil
		}
	}
	return nil, &types.InvalidArgument{InvalidProperty: "datastore"}
}

// checkPaths refuses a path that lies on no datastore, and then one whose datastore fails the check.
func (b *Backend) checkPaths(check func(*datastore) types.BaseMethodFault, paths ...string) types.BaseMethodFault {
	for _, path := range paths {
		name, _, ok := splitPath(path)
		if !ok || b.findDatastore(name) == nil {
			return &types.InvalidDatastorePath{DatastorePath: path}
		}
		if fault := check(b.findDatastore(name)); fault != nil {
			return fault
		}
	}
	return nil
}

// checkMounted reports why a host cannot run a VM that has those files.
func (b *Backend) checkMounted(host *simulator.HostSystem, files vmFiles) types.BaseMethodFault {
	return b.checkPaths(func(store *datastore) types.BaseMethodFault {
		if slices.Contains(host.Datastore, store.Self) {
			return nil
		}
		fault := &types.InvalidDatastore{Datastore: &store.Self, Name: store.Name}
		return saying(fault, fmt.Sprintf("Datastore '%s' is not mounted on host '%s'.", store.Name, host.Name))
	}, files...)
}

func (b *Backend) datastoreRecords() (records []Store) {
	for _, store := range b.datastores {
		record := Store{Name: store.Name, State: store.state}
		for _, host := range b.hosts() {
			if slices.Contains(host.Datastore, store.Self) {
				record.Hosts = append(record.Hosts, host.Name)
			}
		}
		records = append(records, record)
	}
	return records
}

// vmFiles are the datastore paths of a VM's configuration and disks.
type vmFiles []string

func filesOf(vm *simulator.VirtualMachine) vmFiles {
	return append(listedDisks(vm), vm.Config.Files.VmPathName)
}

// filesIn returns those that a spec gives to a VM.
func filesIn(spec *types.VirtualMachineConfigSpec) (files vmFiles) {
	if spec.Files != nil && spec.Files.VmPathName != "" {
		files = append(files, spec.Files.VmPathName)
	}
	for _, c := range spec.DeviceChange {
		change := c.GetVirtualDeviceConfigSpec()
		if disk, _ := diskPath(change.Device); disk != "" && change.Operation != types.VirtualDeviceConfigSpecOperationRemove {
			files = append(files, disk)
		}
	}
	return files
}

func (f vmFiles) datastores() (names []string) {
	for _, path := range f {
		name, _, _ := splitPath(path)
		names = append(names, name)
	}
	return names
}
