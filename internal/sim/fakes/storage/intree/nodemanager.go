package intree

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
)

var errNoVM = errors.New("No VM found") //nolint:staticcheck // Upstream's text.

// nodeManager maps the names of Nodes to VMs.
type nodeManager struct {
	env        *component.Env
	vCenter    *vsphere.Connection
	registered map[string]*registration
}

type registration struct {
	// uuid is the BIOS UUID, which is empty if the Node has no provider ID.
	uuid string
	// vm is nil until a search has found it.
	vm *vsphere.VM
}

func newNodeManager(env *component.Env, vCenter *vsphere.Connection) *nodeManager {
	m := &nodeManager{env: env, vCenter: vCenter, registered: map[string]*registration{}}
	for _, node := range kube.List[corev1.Node](env.Client) {
		m.register(node)
	}
	env.OnStop(env.Client.Mirror().Observe(func(change kube.Change) {
		switch node, isNode := change.Latest().Object.(*corev1.Node); {
		case !isNode:
		case change.New == nil:
			delete(m.registered, node.Name)
		default:
			m.register(node)
		}
	}))
	env.Controller("node-discovery", reconcile.Func(m.discover)).For(&corev1.Node{})
	return m
}

func (m *nodeManager) register(node *corev1.Node) {
	uuid := strings.TrimPrefix(node.Spec.ProviderID, "vsphere://")
	if known := m.registered[node.Name]; known == nil || known.uuid != uuid {
		m.registered[node.Name] = &registration{uuid: uuid}
	}
}

// discover looks for a new Node's VM. If that fails, the next lookup searches again.
func (m *nodeManager) discover(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if known := m.registered[request.Name]; known != nil && known.vm == nil {
		if _, _, err := m.find(ctx, request.Name); err != nil {
			m.env.Log.Info(fmt.Sprintf("Failed to discover the VM of node %s: %v", request.Name, err))
		}
	}
	return reconcile.Result{}, nil
}

// find returns a node's VM as it is now, and a session with which to act on it.
func (m *nodeManager) find(ctx context.Context, node string) (*vsphere.Session, vsphere.VM, error) {
	known := m.registered[node]
	if known == nil {
		m.env.Log.Error(nil, fmt.Sprintf("Cannot find node %q in cache. Node not found!!!", node))
		return nil, vsphere.VM{}, errNoVM
	}
	session, err := m.env.Session(ctx, m.vCenter)
	if err != nil {
		return nil, vsphere.VM{}, err
	}
	var vm vsphere.VM
	switch {
	case known.vm != nil:
		vm, err = session.Reread(ctx, *known.vm)
	case known.uuid == "":
		vm, err = session.FindVMByName(ctx, node)
	default:
		vm, err = session.FindVM(ctx, known.uuid)
	}
	if err == nil {
		known.vm = &vm
	} else if vsphere.IsNotFound(err) {
		known.vm, err = nil, errNoVM
	}
	return session, vm, err
}
