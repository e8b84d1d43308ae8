package guestcsi

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/fixtures/api/vmop"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/storage/binding"
	"github.com/vrepro/vrepro/internal/sim/fakes/storage/sidecars"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

const (
	timeout = 4 * time.Minute

	firstTryCost  = time.Second
	tryCostGrowth = 16
)

// supervisorClassParameter names the Supervisor's StorageClass, which is otherwise the one with the same name.
const supervisorClassParameter = "svStorageClass"

// driver is the CSI controller service. A volume's ID is the name of its Supervisor claim.
type driver struct {
	env        *component.Env
	supervisor *kube.Client
	namespace  string
}

func (d *driver) fail(format string, arguments ...any) error {
	return sidecars.Fail(d.env, fmt.Errorf(format, arguments...))
}

func (*driver) NodeID(node *corev1.Node) string { return node.Name }

func (d *driver) CreateVolume(ctx context.Context, order *binding.Order) (string, error) {
	id := component.StableUUID(d.env.Cluster.Name(), order.VolumeName)
	return id, d.claim(ctx, id, cmp.Or(order.Class.Parameters[supervisorClassParameter], order.Class.Name), order.Claim.Spec)
}

// peek returns the Supervisor mirror's own object, or nil. It makes no copy, because a wait asks after every step.
func peek[T any, P kube.Object[T]](d *driver, name string) P {
	kind := d.supervisor.KindOf(P(new(T))).GroupKind()
	if record := d.supervisor.Mirror().Record(kind, client.ObjectKey{Namespace: d.namespace, Name: name}); record != nil {
		return record.Object.(P)
	}
	return nil
}

func (d *driver) claim(ctx context.Context, id, class string, wanted corev1.PersistentVolumeClaimSpec) error {
	if peek[corev1.PersistentVolumeClaim](d, id) == nil {
		err := d.supervisor.Create(ctx, &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: d.namespace, Name: id},
			Spec:       corev1.PersistentVolumeClaimSpec{StorageClassName: &class, AccessModes: wanted.AccessModes, Resources: wanted.Resources},
		})
		if err != nil {
			return d.fail("failed to create pvc with name: %s on namespace: %s in supervisorCluster. Error: %w", id, d.namespace, err)
		}
	}
	bound := d.env.Await(ctx, timeout, func() bool {
		claim := peek[corev1.PersistentVolumeClaim](d, id)
		return claim != nil && claim.DeletionTimestamp == nil && claim.Status.Phase == corev1.ClaimBound
	})
	if !bound {
		return d.fail("failed to create volume on namespace: %s in supervisor cluster. Error: persistentVolumeClaim %s is not in phase Bound within %.0f seconds",
			d.namespace, id, timeout.Seconds())
	}
	return nil
}

func (d *driver) DeleteVolume(ctx context.Context, id string) error {
	err := d.supervisor.Delete(ctx, &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: d.namespace, Name: id}})
	if client.IgnoreNotFound(err) != nil {
		return d.fail("DeleteVolume Request: %s has failed. Error: %w", id, err)
	}
	return nil
}

func (d *driver) Publish(ctx context.Context, id, node string) (string, error) {
	err := d.updateUntilDeadline(ctx, node, func(vm *vmop.VirtualMachine) {
		if !slices.ContainsFunc(vm.Spec.Volumes, named(id)) {
			vm.Spec.Volumes = append(vm.Spec.Volumes, vmop.VirtualMachineVolume{
				Name: id, PersistentVolumeClaim: &vmop.PersistentVolumeClaimVolumeSource{ClaimName: id},
			})
		}
	})
	if err != nil && d.env.Chooses("refused-update", "report") {
		return "", d.fail("Time out to update VirtualMachines %q with Error: %w", node, err)
	}
	var vm *vmop.VirtualMachine
	var status vmop.VirtualMachineVolumeStatus
	answered := d.env.Await(ctx, timeout, func() bool {
		vm = peek[vmop.VirtualMachine](d, node)
		status, _ = volumeStatus(vm, id)
		return vm == nil || status.Error != "" || status.Attached && status.DiskUUID != ""
	})
	switch {
	case !answered:
		return "", d.fail("Watch on virtualmachine %q timed out", node)
	case vm == nil:
		return "", d.fail("failed to get VirtualMachines for the node: %[1]q. Error: virtualmachines.vmoperator.vmware.com %[1]q not found", node)
	case status.Error != "":
		return "", d.fail("observed Error: %q is set on the volume %q on virtualmachine %q", status.Error, id, node)
	}
	return status.DiskUUID, nil
}

func (d *driver) Unpublish(ctx context.Context, id, node string) error {
	if peek[vmop.VirtualMachine](d, node) == nil && d.env.Chooses("missing-vm", "retry") {
		return d.fail("failed to get VirtualMachines for node: %[1]q. Error: virtualmachines.vmoperator.vmware.com %[1]q not found", node)
	}
	leaving := func(vm *vmop.VirtualMachine) bool {
		return vm.DeletionTimestamp != nil && d.env.Chooses("deleting-vm", "done")
	}
	err := d.updateUntilDeadline(ctx, node, func(vm *vmop.VirtualMachine) {
		if !leaving(vm) {
			vm.Spec.Volumes = slices.DeleteFunc(vm.Spec.Volumes, named(id))
		}
	})
	if err != nil {
		return d.fail("Time out to update VirtualMachines %q with Error: %w", node, err)
	}
	detached := d.env.Await(ctx, timeout, func() bool {
		vm := peek[vmop.VirtualMachine](d, node)
		_, listed := volumeStatus(vm, id)
		return !listed || leaving(vm)
	})
	if !detached {
		return d.fail("Watch on virtualmachine %q timed out", node)
	}
	return nil
}

// updateUntilDeadline reads, changes and updates a VirtualMachine until that succeeds or the VirtualMachine is gone.
// At the deadline it returns the last error.
func (d *driver) updateUntilDeadline(ctx context.Context, name string, change func(*vmop.VirtualMachine)) error {
	started := d.env.Now()
	for cost := firstTryCost; ; cost *= tryCostGrowth {
		vm := kube.Find[vmop.VirtualMachine](d.supervisor, d.namespace, name)
		if vm == nil {
			return nil
		}
		change(vm)
		err := d.supervisor.Update(ctx, vm)
		left := timeout - d.env.Since(started)
		if err == nil || left <= 0 {
			return err
		}
		if err := d.env.Sleep(ctx, min(cost, left)); err != nil {
			return err
		}
	}
}

func named(id string) func(vmop.VirtualMachineVolume) bool {
	return func(volume vmop.VirtualMachineVolume) bool { return volume.Name == id }
}

func volumeStatus(vm *vmop.VirtualMachine, id string) (_ vmop.VirtualMachineVolumeStatus, listed bool) {
	if vm != nil {
		for _, status := range vm.Status.Volumes {
			if status.Name == id {
				return status, true
			}
		}
	}
	return vmop.VirtualMachineVolumeStatus{}, false
}
