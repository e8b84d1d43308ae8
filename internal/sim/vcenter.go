package sim

import (
	"context"
	"crypto/x509"
	"net/url"
	"slices"

	"github.com/vrepro/vrepro/internal/sim/netfault"
	"github.com/vrepro/vrepro/internal/sim/vcenter"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
	"github.com/vrepro/vrepro/internal/suggest"
)

type (
	// Inventory is a plain record of a vCenter.
	Inventory = inventory.Inventory
	// VM is a virtual machine or template.
	VM = inventory.VM
	// Task is a finished vCenter task.
	Task = inventory.Task
	// Call is a request that reached a link.
	Call = vcenter.Call
	// LinkCondition is how a client's link to vCenter treats requests.
	LinkCondition = netfault.Condition
)

// The conditions of a link.
const (
	LinkHealthy     = netfault.Healthy
	LinkRefuse      = netfault.Refuse
	LinkReset       = netfault.Reset
	LinkHang        = netfault.Hang
	LinkUnavailable = netfault.Unavailable
	LinkLoseReply   = netfault.LoseReply
)

// LinkConditions lists them all.
func LinkConditions() []LinkCondition {
	return []LinkCondition{LinkHealthy, LinkRefuse, LinkReset, LinkHang, LinkUnavailable, LinkLoseReply}
}

// VCenter is a world's vCenter. Its methods that take a context act through the vSphere API, as an operator would.
type VCenter struct {
	*vcenter.VCenter
	world       *World
	endpoint    vsphere.Endpoint
	connection  *vsphere.Connection
	certificate []byte
}

func newVCenter(w *World, certificate []byte) (*VCenter, error) {
	endpoint, err := w.bed.Endpoint(Operator, false)
	if err != nil {
		return nil, err
	}
	v := &VCenter{VCenter: w.bed.VCenter, world: w, endpoint: endpoint, connection: vsphere.NewConnection(endpoint), certificate: certificate}
	w.cleanUp = append(w.cleanUp, v.connection.Close)
	return v, nil
}

// URL is an outsider's link, with the credentials.
func (v *VCenter) URL() *url.URL {
	address := *v.endpoint.URL
	address.User = url.UserPassword(v.endpoint.Username, v.endpoint.Password)
	return &address
}

// RootCAs verify the certificate at URL.
func (v *VCenter) RootCAs() *x509.CertPool { return v.endpoint.RootCAs }

// CertificatePEM is the self-signed certificate at URL, which also signs any replacement.
func (v *VCenter) CertificatePEM() []byte { return slices.Clone(v.certificate) }

// Calls returns the requests since the world was handed out. They must not be changed.
func (v *VCenter) Calls() []Call { return slices.Clip(v.world.timeline.calls) }

// SetLink changes one component's link, or that of one controller.
func (v *VCenter) SetLink(target string, condition LinkCondition) error {
	component, controller, err := v.world.checkTarget(target)
	if err != nil {
		return err
	}
	if err := suggest.Check("link condition", condition, LinkConditions()); err != nil {
		return err
	}
	link, err := v.Link(component, true)
	if err == nil {
		link.SetFor(controller, condition)
	}
	return err
}

func (v *VCenter) inSession(ctx context.Context, act func(*vsphere.Session) error) error {
	session, err := v.connection.Session(ctx)
	if err != nil {
		return err
	}
	return act(session)
}
