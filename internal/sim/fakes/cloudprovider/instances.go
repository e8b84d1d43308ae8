package cloudprovider

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/vim25/types"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/fixtures/api/vmop"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
)

const lookupTimeout = time.Minute

// instance is the VM behind a Node.
type instance struct {
	// biosUUID is empty until vm-operator reports it.
	biosUUID string
	off      bool
	// unreported says that VMware Tools tell vCenter nothing, as when it is off.
	unreported bool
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
	endpoint, err := c.VCenter()
	if err != nil {
		return err
	}
	v := &vcenterClient{Env: c.Env, endpoint: endpoint, connection: vsphere.NewConnection(endpoint)}
	c.OnStop(func() { v.connection.Close() })
	c.find, c.polls = v.find, true
	return nil
}

type vcenterClient struct {
	*component.Env
	endpoint   vsphere.Endpoint
	connection *vsphere.Connection
}

func (v *vcenterClient) find(ctx context.Context, node *corev1.Node) (*instance, error) {
	ctx, cancel := v.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	vm, err := v.findVM(ctx, node)
	if err != nil && fault.Is(err, &types.InvalidLogin{}) && v.Chooses("refused-login", "reload") && v.reloadAccount() {
		vm, err = v.findVM(ctx, node)
	}
	if vsphere.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	inaccessible := vm.Connection == types.VirtualMachineConnectionStateInaccessible
	return &instance{biosUUID: vm.UUID, off: !vm.PoweredOn, unreported: vm.Address == "" && !inaccessible}, nil
}

// reloadAccount reports whether the Secret has another account by now. The thumbprint stays as it was at the start.
func (v *vcenterClient) reloadAccount() bool {
	v.Log.Info("Invalid credentials. Fetching credentials from secrets.")
	latest, err := v.VCenter()
	if err != nil || latest.Username == v.endpoint.Username && latest.Password == v.endpoint.Password {
		return false
	}
	v.endpoint.Username, v.endpoint.Password = latest.Username, latest.Password
	v.connection.Close()
	v.connection = vsphere.NewConnection(v.endpoint)
	return true
}

func (v *vcenterClient) findVM(ctx context.Context, node *corev1.Node) (vsphere.VM, error) {
	session, err := v.Session(ctx, v.connection)
	if err != nil {
		return vsphere.VM{}, err
	}
	uuid := cmp.Or(strings.TrimPrefix(node.Spec.ProviderID, providerIDPrefix), node.Status.NodeInfo.SystemUUID)
	if uuid == "" {
		return session.FindVMByName(ctx, node.Name)
	}
	vm, missing := session.FindVM(ctx, uuid)
	if !vsphere.IsNotFound(missing) {
		return vm, missing
	}
	// An inaccessible VM is not found by its UUID. Upstream has kept its reference.
	if vm, err = session.FindVMByName(ctx, node.Name); err == nil && vm.UUID != uuid {
		return vsphere.VM{}, missing
	}
	return vm, err
}
