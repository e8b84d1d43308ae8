package capv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	}
	task, err := p.startClone(ctx)
	if err != nil {
		p.warn(infrav1.CloningFailedReason, err)
		return err
	}
	p.vm.Status.TaskRef, p.requeue = task.Reference().Value, cloneDuration
	return nil
}

func (p *vmPass) startClone(ctx context.Context) (*object.Task, error) {
	config := &types.VirtualMachineConfigSpec{Uuid: p.newBIOSUUID(), InstanceUuid: string(p.vm.UID)}
	config.Flags = &types.VirtualMachineFlagInfo{DiskUuidEnabled: new(true)}
	// The first NIC is the template's.
	for i := 1; i < len(p.vm.Spec.Network.Devices); i++ {
		config.DeviceChange = append(config.DeviceChange, inventory.AddNIC(i, ""))
	}
	if ref := p.vm.Spec.BootstrapRef; ref != nil {
		data, err := p.bootstrapData(ctx, ref)
		if err != nil {
			return nil, err
		}
		setEncoded(config, component.UserDataKey, data)
	}
	p.log.Info("starting clone process")
	template, err := p.inventory.template(ctx, p.vm.Spec.Template)
	if err != nil {
		return nil, err
	}
	location, err := p.placement(ctx)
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
		return nil, fmt.Errorf("failed to retrieve bootstrap data secret for %s: %w", p, err)
	}
	data, ok := secret.Data["value"]
	if !ok {
		return nil, errors.New("error retrieving bootstrap data: secret value key is missing")
	}
	return data, nil
}

// placement resolves the names in the spec, in upstream's order.
func (p *vmPass) placement(ctx context.Context) (location types.VirtualMachineRelocateSpec, err error) {
	spec := p.vm.Spec
	folder, err := p.inventory.FolderOrDefault(ctx, spec.Folder)
	if err != nil {
		return location, fmt.Errorf("unable to get folder for %q: %w", p, err)
	}
	pool, err := p.inventory.ResourcePoolOrDefault(ctx, spec.ResourcePool)
	if err != nil {
		return location, fmt.Errorf("unable to get resource pool for %q: %w", p, err)
	}
	for _, device := range spec.Network.Devices {
		if _, err := p.inventory.Network(ctx, device.NetworkName); err != nil {
			return location, fmt.Errorf("error getting network specs for %q: unable to find network %q: %w", p, device.NetworkName, err)
		}
	}
	datastore, err := p.inventory.DatastoreOrDefault(ctx, spec.Datastore)
	if err != nil {
		return location, fmt.Errorf("unable to get datastore %s for %q: %w", spec.Datastore, p, err)
	}
	return types.VirtualMachineRelocateSpec{Folder: new(folder.Reference()), Pool: new(pool.Reference()), Datastore: new(datastore.Reference())}, nil
}
