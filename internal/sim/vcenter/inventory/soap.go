package inventory

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/vrepro/vrepro/internal/sim/vcenter/wire"
)

// Effects are what a call did.
type Effects struct {
	Tasks []Task
	// VMs are the BIOS UUIDs of those that were created, changed or destroyed.
	VMs []string
	// Slow is the task that it has left running.
	Slow *SlowTask
}

// ServeSOAP passes a call to vcsim, and waits for all that it sets off.
func (b *Backend) ServeSOAP(answer *wire.Reply, req *wire.Request) Effects {
	before := b.state.Load()
	b.taskTarget = req.Target
	answer.Header().Set("Content-Type", "text/xml; charset=utf-8")
	if req.HTTP.URL.Path == vim25.Path {
		b.service.ServeSDK(answer, req.Unread())
	} else {
		// vcsim would panic at an endpoint that it was not given, such as CNS's.
		wire.WriteFault(answer, &types.NotImplemented{}, "vrepro's vCenter does not serve "+req.HTTP.URL.Path)
	}
	req.Unmodelled = wire.Outcome(answer) == "MethodNotFound" || wire.Outcome(answer) == "NotImplemented"

	var caused Effects
	if caused.Slow, b.slow = b.slow, nil; caused.Slow != nil {
		caused.Slow.entry = Task{Client: req.Client, Method: req.Method, Target: req.Target}
	}
	task := b.tasks.settle()
	if task != nil {
		caused.Tasks = []Task{b.record(task, Task{At: req.At, Client: req.Client, Method: req.Method, Target: b.taskTarget})}
	}
	if req.Method == "RebootGuest" && answer.Code == http.StatusOK {
		b.reboot(b.admin, b.registry.Get(req.This).(*simulator.VirtualMachine))
	}
	if task != nil || req.This.Type == "VirtualMachine" {
		b.refreshVMs()
		b.refreshDisks()
		caused.VMs = changedVMs(before, b.state.Load())
	}
	return caused
}

// intercept is vcsim's hook between decoding a call and dispatching it.
func (b *Backend) intercept(ctx *simulator.Context, method *simulator.Method) (mo.Reference, types.BaseMethodFault) {
	switch {
	case method.Name == "LoginByToken", method.Name == "LoginExtensionByCertificate", method.Name == "ImpersonateUser":
		return nil, &types.InvalidLogin{}
	case ctx.Session == nil:
		return nil, nil
	}
	object := ctx.Session.Get(method.This)
	switch {
	case object == nil:
		// vcsim would also write this to the standard logger.
		return nil, &types.ManagedObjectNotFound{Obj: method.This}
	case strings.HasPrefix(method.Name, "WaitForUpdates"):
		b.waiting.Store(waitKey{ctx.Session.Key, method.This}, object)
	case strings.HasSuffix(method.Name, "_Task"):
		if fault := b.failTask(); b.slowTask() {
			b.startSlowly(method, fault)
		} else if fault != nil {
			b.taskTarget = cmp.Or(namedTarget(method.Body), b.taskTarget)
			redirect(method, failWith(fault))
		} else if run := b.planTask(ctx, object, method); run != nil {
			redirect(method, run)
		}
	}
	return nil, nil
}

// withObject holds vcsim's lock on an object, which a parked WaitForUpdates may be reading.
func (b *Backend) withObject(object mo.Reference, do func()) {
	b.registry.WithLock(&simulator.Context{Map: b.registry}, object, do)
}
