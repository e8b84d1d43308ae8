package intree

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"

	"github.com/vrepro/vrepro/internal/kube"
	"github.com/vrepro/vrepro/sim/internal/component"
	"github.com/vrepro/vrepro/sim/internal/vsphere"
)

var errNoVM = errors.New("No VM found") //nolint:staticcheck // Upstream's text.

// nodeManager maps the names of Nodes to VMs.
type nodeManager struct {
	log     logr.Logger
	vCenter *vsphere.Connection
	// registered holds each Node's BIOS UUID, which is empty if the Node has no provider ID.
	registered map[string]string
}

func newNodeManager(env *component.Env, vCenter *vsphere.Connection) *nodeManager {
	m := &nodeManager{log: env.Log, vCenter: vCenter, registered: map[string]string{}}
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
	return m
}

func (m *nodeManager) register(node *corev1.Node) {
	m.registered[node.Name] = strings.TrimPrefix(node.Spec.ProviderID, "vsphere://")
}

// find returns a node's VM as it is now, and a session with which to act on it.
func (m *nodeManager) find(ctx context.Context, node string) (*vsphere.Session, vsphere.VM, error) {
	uuid, ok := m.registered[node]
	if !ok {
		m.log.Error(nil, fmt.Sprintf("Cannot find node %q in cache. Node not found!!!", node))
		return nil, vsphere.VM{}, errNoVM
	}
	session, err := m.vCenter.Session(ctx)
	if err != nil {
		return nil, vsphere.VM{}, err
	}
	var vm vsphere.VM
	if uuid == "" {
		vm, err = session.FindVMByName(ctx, node)
	} else {
		vm, err = session.FindVM(ctx, uuid)
	}
	if vsphere.IsNotFound(err) {
		err = errNoVM
	}
	return session, vm, err
}
