package cloudprovider

import (
	"cmp"
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/fixtures/api/vmop"
	"github.com/vrepro/vrepro/internal/kube"
	"github.com/vrepro/vrepro/sim/internal/component"
	"github.com/vrepro/vrepro/sim/internal/vsphere"
)

const lookupTimeout = time.Minute

// instance is the VM behind a Node.
type instance struct {
	// biosUUID is empty until vm-operator reports it.
	biosUUID string
	off      bool
}

func (c *controller) useSupervisor(queue *component.Controller) {
	supervisor, namespace := c.ClientFor(c.Management()), c.Cluster.Key.Namespace
	component.Watch(queue, supervisor, func(vm *vmop.VirtualMachine) []client.ObjectKey {
		if vm.Namespace != namespace {
			return nil
		}
		return []client.ObjectKey{{Name: vm.Name}}
	})
	c.find = func(_ context.Context, node *corev1.Node) (*instance, error) {
		vm := kube.Find[vmop.VirtualMachine](supervisor, namespace, node.Name)
		if vm == nil {
			return nil, nil
		}
		return &instance{biosUUID: vm.Status.BiosUUID, off: vm.Status.PowerState == vmop.VirtualMachinePoweredOff}, nil
	}
}

func (c *controller) useVCenter() error {
	connection, err := c.Connect()
	if err != nil {
		return err
	}
	c.polls = true
	c.find = func(ctx context.Context, node *corev1.Node) (*instance, error) {
		ctx, cancel := c.WithTimeout(ctx, lookupTimeout)
		defer cancel()
		vm, err := findVM(ctx, connection, node)
		if vsphere.IsNotFound(err) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		return &instance{biosUUID: vm.UUID, off: !vm.PoweredOn}, nil
	}
	return nil
}

func findVM(ctx context.Context, connection *vsphere.Connection, node *corev1.Node) (vsphere.VM, error) {
	session, err := connection.Session(ctx)
	if err != nil {
		return vsphere.VM{}, err
	}
	if uuid := cmp.Or(strings.TrimPrefix(node.Spec.ProviderID, providerIDPrefix), node.Status.NodeInfo.SystemUUID); uuid != "" {
		return session.FindVM(ctx, uuid)
	}
	return session.FindVMByName(ctx, node.Name)
}
