package vanillacsi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/vmware/govmomi/task"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/storage/binding"
	"github.com/vrepro/vrepro/internal/sim/fakes/storage/sidecars"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
)

const timeout = 5 * time.Minute

// Component is the controller's pod.
func Component() component.Component {
	pod := sidecars.Pod(func(env *component.Env) (sidecars.Driver, error) {
		vCenter, err := connectOrExit(env)
		d := &driver{env: env, vCenter: vCenter}
		if env.Chooses("node-id", "provider-id") {
			d.nodes = newNodeCache(env)
		}
		return d, err
	})
	pod.Releases, pod.ConfigSecret = []string{"v1.0.1", "v2.0.0", "v2.7.0"}, "vsphere-config-secret"
	pod.Decisions, pod.AfterCloudProvider = append(decisions(), pod.Decisions...), true
	return pod
}

type driver struct {
	env     *component.Env
	vCenter *connection
	// nodes is nil if a node's ID is its VM's UUID.
	nodes *nodeCache
}

func (d *driver) fail(format string, arguments ...any) error {
	if d.env.Before("v2.0.0") {
		format = strings.Replace(format, "failed", "Failed", 1)
	}
	return sidecars.Fail(d.env, fmt.Errorf(format, arguments...))
}

func (d *driver) NodeID(node *corev1.Node) string {
	if d.nodes != nil {
		return node.Name
	}
	return node.Status.NodeInfo.SystemUUID
}

func (d *driver) CreateVolume(ctx context.Context, order *binding.Order) (id string, err error) {
	if d.nodes != nil {
		if err := d.nodes.checkAnyVM(); err != nil {
			return "", d.fail("failed to get shared datastores in kubernetes cluster. Error: %w", err)
		}
	}
	ctx, cancel := d.env.WithTimeout(ctx, timeout)
	defer cancel()
	session, err := d.vCenter.Session(ctx)
	if err == nil {
		id, err = session.CreateVolume(ctx, datastoreOf(order.Class), order.VolumeName)
	}
	if err != nil {
		return "", d.fail("failed to create volume. Error: %w", cause(err))
	}
	return id, nil
}

// datastoreOf takes the last part of a URL for the datastore's name, where vSphere has its UUID.
func datastoreOf(class *storagev1.StorageClass) string {
	return path.Base(cmp.Or(class.Parameters["datastoreurl"], inventory.Datastore))
}

func (d *driver) DeleteVolume(ctx context.Context, id string) error {
	ctx, cancel := d.env.WithTimeout(ctx, timeout)
	defer cancel()
	session, err := d.vCenter.Session(ctx)
	if err == nil {
		err = session.DeleteVolume(ctx, id)
	}
	if err != nil {
		return d.fail("failed to delete volume: %q. Error: %w", id, cause(err))
	}
	return nil
}

func (d *driver) Publish(ctx context.Context, id, node string) (string, error) {
	ctx, cancel := d.env.WithTimeout(ctx, timeout)
	defer cancel()
	session, vm, err := d.findVM(ctx, node)
	if err != nil {
		return "", d.fail("failed to find VirtualMachine for node:%q. Error: %w", node, err)
	}
	if !slices.Contains(vm.Volumes, id) || d.env.Chooses("repeated-call", "act-blindly") {
		if err := session.AttachVolume(ctx, vm, id); err != nil {
			return "", d.fail("failed to attach disk: %[1]q with node: %[2]q err failed to attach cns volume: %[1]q to node vm: %[3]q. fault: %[4]w",
				id, node, describe(vm), cause(err))
		}
	}
	d.env.Log.Info("ControllerPublishVolume successful for volume ID: " + id)
	return inventory.DiskUUID(id), nil
}

func (d *driver) Unpublish(ctx context.Context, id, node string) error {
	ctx, cancel := d.env.WithTimeout(ctx, timeout)
	defer cancel()
	session, vm, err := d.findVM(ctx, node)
	switch {
	case errors.Is(err, errNoVM) && d.env.Chooses("missing-vm", "done"):
		d.env.Log.Info(fmt.Sprintf("Virtual Machine for Node ID: %s is not present in the VC Inventory. "+
			"Marking ControllerUnpublishVolume for Volume: %q as successful.", node, id))
		return nil
	case err != nil:
		return d.fail("failed to find VirtualMachine for node:%q. Error: %w", node, err)
	case slices.Contains(vm.Volumes, id), d.env.Chooses("repeated-call", "act-blindly"):
		if err := session.DetachVolume(ctx, vm, id); err != nil {
			return d.fail("failed to detach disk: %[1]q from node: %[2]q err failed to detach cns volume:%[1]q from node vm: %[3]s. fault: %[4]w",
				id, node, describe(vm), cause(err))
		}
	}
	d.env.Log.Info("ControllerUnpublishVolume successful for volume ID: " + id)
	return nil
}

func (d *driver) findVM(ctx context.Context, nodeID string) (*vsphere.Session, vsphere.VM, error) {
	uuid := nodeID
	if d.nodes != nil {
		var err error
		if uuid, err = d.nodes.lookUp(nodeID); err != nil {
			return nil, vsphere.VM{}, err
		}
	}
	session, err := d.vCenter.Session(ctx)
	if err != nil {
		return nil, vsphere.VM{}, err
	}
	vm, err := session.FindVM(ctx, uuid)
	if vsphere.IsNotFound(err) {
		err = errNoVM
	}
	return session, vm, err
}

func describe(vm vsphere.VM) string {
	return fmt.Sprintf("VirtualMachine:%s [UUID: %s]", vm.Name, vm.UUID)
}

// cause is a task's own fault, where there is one.
func cause(err error) error {
	if failed, ok := errors.AsType[task.Error](err); ok {
		return failed
	}
	return err
}
