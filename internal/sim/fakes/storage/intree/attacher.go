package intree

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/storage/attachdetach"
)

// attacher is the volume plugin. A volume's ID is its datastore path.
type attacher struct {
	env   *component.Env
	nodes *nodeManager
}

func (*attacher) Name() string { return pluginName }

func (a *attacher) AllowsMultiAttach() bool { return a.env.Chooses("multi-attach", "allow") }

func (a *attacher) Attach(ctx context.Context, volume attachdetach.Volume, node string) error {
	session, vm, err := a.nodes.find(ctx, node)
	if err == nil {
		err = session.AttachDisk(ctx, vm, volume.ID)
	}
	if err != nil {
		a.env.Log.Error(nil, fmt.Sprintf("Error attaching volume %q to node %q: %v", volume.ID, node, err))
	}
	return err
}

func (a *attacher) Detach(ctx context.Context, volume attachdetach.Volume, node string) error {
	switch _, vm, err := a.nodes.find(ctx, node); {
	case err != nil:
		a.env.Log.Error(nil, fmt.Sprintf(
			"Error checking if volume (%q) is already attached to current node (%q). Will continue and try detach anyway. err=%v", volume.ID, node, err))
	case !slices.Contains(vm.Disks, volume.ID):
		a.env.Log.Info(fmt.Sprintf("detach operation was successful. volume %q is already detached from node %q.", volume.ID, node))
		return nil
	}
	err := a.detachDisk(ctx, volume.ID, node)
	if err != nil {
		a.env.Log.Error(nil, fmt.Sprintf("Error detaching volume %q: %v", volume.ID, err))
	}
	return err
}

func (a *attacher) detachDisk(ctx context.Context, path, node string) error {
	session, vm, err := a.nodes.find(ctx, node)
	if errors.Is(err, errNoVM) && a.env.Chooses("unknown-node", "done") {
		a.env.Log.Info(fmt.Sprintf("Node %q does not exist, disk %s is already detached from node.", node, path))
		return nil
	}
	if err != nil {
		return err
	}
	return session.DetachDisk(ctx, vm, path)
}
