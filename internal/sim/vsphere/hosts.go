package vsphere

import (
	"context"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

const clusterPath = "/" + inventory.Datacenter + "/host/" + inventory.ComputeName

// AddHost adds a connected host to the cluster.
func (s *Session) AddHost(ctx context.Context, name string) error {
	cluster, err := s.place(ctx, clusterPath)
	if err == nil {
		_, err = s.runTask(ctx, func() (*object.Task, error) {
			return object.NewClusterComputeResource(s.client, cluster).AddHost(ctx, types.HostConnectSpec{HostName: name}, true, nil, nil)
		})
	}
	return describe(err, "add host", name)
}

// DisconnectHost leaves the host's VMs running, out of vCenter's reach.
func (s *Session) DisconnectHost(ctx context.Context, name string) error {
	return s.onHost(ctx, "disconnect", name, func(host *object.HostSystem) (*object.Task, error) { return host.Disconnect(ctx) })
}

// ReconnectHost undoes DisconnectHost.
func (s *Session) ReconnectHost(ctx context.Context, name string) error {
	return s.onHost(ctx, "reconnect", name, func(host *object.HostSystem) (*object.Task, error) { return host.Reconnect(ctx, nil, nil) })
}

// EnterMaintenance fails if the host runs VMs that no other host can take.
func (s *Session) EnterMaintenance(ctx context.Context, name string) error {
	return s.onHost(ctx, "enter maintenance mode on", name, func(host *object.HostSystem) (*object.Task, error) {
		return host.EnterMaintenanceMode(ctx, 0, true, nil)
	})
}

// ExitMaintenance moves no VM back.
func (s *Session) ExitMaintenance(ctx context.Context, name string) error {
	return s.onHost(ctx, "exit maintenance mode on", name, func(host *object.HostSystem) (*object.Task, error) {
		return host.ExitMaintenanceMode(ctx, 0)
	})
}

func (s *Session) onHost(ctx context.Context, action, name string, start func(*object.HostSystem) (*object.Task, error)) error {
	host, err := s.place(ctx, clusterPath+"/"+name)
	if err == nil {
		_, err = s.runTask(ctx, func() (*object.Task, error) { return start(object.NewHostSystem(s.client, host)) })
	}
	return describe(err, action+" host", name)
}
