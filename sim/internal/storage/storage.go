// Package storage holds the controllers that bind, provision and attach volumes.
package storage

import "github.com/vrepro/vrepro/sim/internal/component"

// Register adds the volume controllers to a controller manager.
func Register(*component.Env) error { return nil }

// GuestCSI is the CSI controller of a Supervisor's workload cluster.
func GuestCSI() component.Component {
	return component.Component{
		Name: "csi", Namespace: "vmware-system-csi", Deployment: "vsphere-csi-controller",
		Containers: []string{"vsphere-csi-controller", "csi-attacher", "csi-provisioner"},
		Releases:   []string{"v2.5.0"},
		Start:      func(*component.Env) error { return nil },
	}
}
