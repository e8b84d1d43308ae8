package capv

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/vmware/govmomi/vim25/types"

	infrav1 "github.com/vrepro/vrepro/fixtures/api/capv"
)

const addressPoll = 15 * time.Second

// provision takes the VM as far as it can go towards running with an address.
func (p *vmPass) provision(ctx context.Context) error {
	if p.awaitsTask(ctx) {
		return nil
	}
	if p.env.Chooses("look-before-clone", "trust-status") && !p.recordsClone() {
		return p.clone(ctx)
	}
	actual, err := p.findVM(ctx)
	switch {
	case err != nil && !p.env.Chooses("lookup-error", "missing"):
		return p.judge("lookup-error", err)
	case actual == nil && p.vm.Spec.BiosUUID != "" && !p.env.Chooses("missing-vm", "clone-again"):
		return p.reportLost()
	case actual == nil:
		return p.clone(ctx)
	}
	if done, err := p.writeMetadata(ctx, actual); !done {
		return err
	}
	switch actual.power {
	case types.VirtualMachinePowerStatePoweredOn:
		p.reportRunning(actual)
		return nil
	case types.VirtualMachinePowerStatePoweredOff:
		if p.vm.Status.Ready && p.env.Chooses("powered-off-vm", "leave-off") {
			return nil
		}
		return p.powerOn(ctx, actual)
	default:
		return fmt.Errorf("unexpected power state %q for vm %s", actual.power, p)
	}
}

// recordsClone reports whether the status shows that a clone has been started.
func (p *vmPass) recordsClone() bool {
	provisioned, begun := findCondition(p.vm, infrav1.VMProvisionedCondition)
	return begun && provisioned.Reason != infrav1.CloningFailedReason
}

func (p *vmPass) reportLost() error {
	uuid := p.vm.Spec.BiosUUID
	err := errors.New("vm with bios uuid " + uuid + " not found")
	if p.env.Chooses("missing-vm", "terminal") {
		p.fail("Unable to find VM by BIOS UUID " + uuid + ". The vm was removed from infra")
	} else {
		p.warn(infrav1.NotFoundByBIOSUUIDReason, err)
	}
	return err
}

// powerOn also applies to a VM that someone has powered off.
func (p *vmPass) powerOn(ctx context.Context, actual *actualVM) error {
	p.log.Info(p.words("powering on", "Powering on VM"))
	task, err := actual.PowerOn(ctx)
	if err != nil {
		p.warn(infrav1.PoweringOnFailedReason, err)
		return p.judge("power-on-error", fmt.Errorf("failed to trigger power on op for vm %s: %w", p, err))
	}
	// As upstream, this is saved before the task is read, so each retry after a failure shows it again.
	p.mark(waiting(infrav1.PoweringOnReason))
	p.vm.Status.TaskRef, p.again = task.Reference().Value, true
	p.log.Info(p.words("wait for VM to be powered on", "Wait for VM to be powered on"))
	return nil
}

func (p *vmPass) reportRunning(actual *actualVM) {
	p.log.Info(p.words("powered on", "VM is powered on"))
	p.vm.Spec.BiosUUID = actual.biosUUID
	if actual.address == "" {
		p.vm.Status.Addresses = nil
		if p.env.Chooses("address-wait", "requeue") {
			p.requeue = addressPoll
		}
		p.mark(waiting(infrav1.WaitingForIPAllocationReason))
		return
	}
	p.vm.Status.Ready, p.vm.Status.Addresses = true, []string{actual.address}
	p.mark(satisfied())
	p.log.Info("VSphereVM is ready")
}
