package capv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/vrepro/vrepro/fixtures/api/capv"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

const cloneDuration = 30 * time.Second

func (p *vmPass) clone(ctx context.Context) error {
	// As upstream, a retry leaves the last failure on show.
	if _, begun := findCondition(p.vm, infrav1.VMProvisionedCondition); !begun {
		p.mark(waiting(infrav1.CloningReason))
		if p.again = p.env.Chooses("clone-record", "before-call"); p.again {
			return nil
		}
	}
	task, err := p.startClone(ctx)
	if err != nil {
		p.warn(infrav1.CloningFailedReason, err)
		return p.judge("clone-error", err)
	}
	if !p.env.Chooses("clone-record", "without-task") {
		p.vm.Status.TaskRef = task.Reference().Value
	}
	p.requeue = cloneDuration
	return nil
}

func (p *vmPass) startClone(ctx context.Context) (*object.Task, error) {
	config := &types.VirtualMachineConfigSpec{Uuid: p.newBIOSUUID(), InstanceUuid: string(p.vm.UID)}
	config.Flags = &types.VirtualMachineFlagInfo{DiskUuidEnabled: new(true)}
	if ref := p.vm.Spec.BootstrapRef; ref != nil {
		data, err := p.bootstrapData(ctx, ref)
		if err != nil {
			return nil, err
		}
		setEncoded(config, component.UserDataKey, data)
	}
	p.log.Info(p.words("starting clone process", "Starting clone process"))
	template, err := p.inventory.template(ctx, p.vm.Spec.Template)
	if err != nil {
		return nil, err
	}
	location, err := p.placement(ctx, config)
	if err != nil {
		return nil, err
	}
	name, inherited, err := p.inventory.guestInfo(ctx, template, component.ImageKey)
	if err != nil {
		return nil, fmt.Errorf("error getting devices for %q: %w", p, err)
	}
	if inherited == "" {
		setGuestInfo(config, component.ImageKey, name)
	}
	folder := object.NewFolder(p.inventory.client, *location.Folder)
	p.log.Info(p.words("cloning machine", "Cloning Machine with clone mode fullClone"))
	task, err := template.Clone(ctx, folder, p.vm.Name, types.VirtualMachineCloneSpec{Location: location, Config: config})
	if err != nil {
		return nil, fmt.Errorf("error trigging clone op for machine %s: %w", p, err) // Upstream's spelling.
	}
	return task, nil
}

func setGuestInfo(config *types.VirtualMachineConfigSpec, key, value string) {
	config.ExtraConfig = append(config.ExtraConfig, &types.OptionValue{Key: key, Value: value})
}

func (p *vmPass) bootstrapData(ctx context.Context, ref *corev1.ObjectReference) ([]byte, error) {
	var secret corev1.Secret
	if err := p.env.Client.Get(ctx, client.ObjectKey{Namespace: cmp.Or(ref.Namespace, p.vm.Namespace), Name: ref.Name}, &secret); err != nil {
		return nil, fmt.Errorf("failed to %s bootstrap data secret for %s: %w", p.words("retrieve", "get"), p, err)
	}
	data, ok := secret.Data["value"]
	if !ok {
		return nil, errors.New("error retrieving bootstrap data: secret value key is missing")
	}
	return data, nil
}

// placement resolves the names in the spec, in upstream's order. It adds the NICs to config, but for the first, which is the template's.
func (p *vmPass) placement(ctx context.Context, config *types.VirtualMachineConfigSpec) (location types.VirtualMachineRelocateSpec, err error) {
	spec := p.vm.Spec
	folder, err := p.inventory.FolderOrDefault(ctx, spec.Folder)
	if err != nil {
		return location, fmt.Errorf("unable to get folder for %q: %w", p, err)
	}
	pool, err := p.inventory.ResourcePoolOrDefault(ctx, spec.ResourcePool)
	if err != nil {
		return location, fmt.Errorf("unable to get resource pool for %q: %w", p, err)
	}
	for i, device := range spec.Network.Devices {
		network, err := p.inventory.Network(ctx, device.NetworkName)
		if err != nil {
			return location, fmt.Errorf("error getting network specs for %q: unable to find network %q: %w", p, device.NetworkName, err)
		}
		if i > 0 {
			config.DeviceChange = append(config.DeviceChange, inventory.AddNICOn(path.Base(network.GetInventoryPath()), i, ""))
		}
	}
	datastore, err := p.inventory.DatastoreOrDefault(ctx, spec.Datastore)
	if err != nil {
		return location, fmt.Errorf("unable to get datastore %s for %q: %w", spec.Datastore, p, err)
	}
	return types.VirtualMachineRelocateSpec{Folder: new(folder.Reference()), Pool: new(pool.Reference()), Datastore: new(datastore.Reference())}, nil
}
