package action

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/diagnose"
	"github.com/vrepro/vrepro/tools/internal/script"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// PowerOn starts a VM, which then locks every disk that it lists.
type PowerOn struct {
	// Cluster is the one whose node the VM is.
	Cluster Target `json:"cluster,omitzero"`
	VM      VM     `json:"vm"`
	// Disks are the paths that the VM is planned to list by then, and Volumes those of them that its own Node has.
	Disks   []string       `json:"-"`
	Volumes []ListedVolume `json:"-"`
}

const powerLasts = "The VM stays on, since its Node may be running pods. Drain the Node before you shut it down."

func (p PowerOn) subjects() []string { return []string{diagnose.VMName(p.VM.Name)} }

// Prepare implements Action.
func (p PowerOn) Prepare(ctx context.Context, env *Env) error {
	return p.Cluster.prepareWithVCenter(ctx, env)
}

func (p PowerOn) prove(ctx context.Context, env *Env) error {
	return env.vCenter.Review(ctx, "VirtualMachine.Interact.PowerOn", p.VM.view())
}

func (p PowerOn) needs() needs { return volumeNeeds(p.Cluster) }

func (p PowerOn) reason(site *snapshot.Snapshot) error {
	on, err := p.VM.in(site, p.Cluster)
	if err != nil || !on.vm.PoweredOff {
		return err
	}
	for _, listed := range on.listed {
		if !listed.Attached {
			return fmt.Errorf("VM %s still lists %s, and would lock %s against the node that needs it", p.VM.Name, listed.Disk.Path, listed.Volume)
		}
	}
	for _, disk := range on.vm.Disks {
		if others := on.Sharers(diagnose.Listing{VM: on.vm, Disk: disk}); len(others) > 0 {
			return fmt.Errorf("VM %s lists %s, and so does VM %s", p.VM.Name, disk.Path, others[0].VM.Name)
		}
	}
	return nil
}

// Command implements Action.
func (p PowerOn) Command() string {
	return script.Join("govc", "vm.power", "-on", "-vm.uuid", p.VM.UUID)
}

// Script implements Action.
func (p PowerOn) Script() Script {
	disks := strings.Join(slices.Sorted(slices.Values(p.Disks)), "|")
	s := Script{Checks: p.VM.expectOff(), Run: []string{p.Command()}, Caveat: powerLasts}
	s.Guards = []string{expect("the list of disks in VM "+p.VM.Name, disks, script.Join("vm_disks", p.VM.UUID))}
	for _, own := range p.Volumes {
		s.Guards = append(s.Guards, p.Cluster.expectAttached(own.Volume, own.Node))
	}
	return s
}

// Apply implements Action.
func (p PowerOn) Apply(ctx context.Context, env *Env) error {
	if err := p.Prepare(ctx, env); err != nil {
		return err
	}
	if _, err := env.justify(ctx, p); err != nil {
		return err
	}
	if err := env.Record("the power state of VM "+p.VM.Name, lasting{Reason: powerLasts}); err != nil {
		return err
	}
	return env.vCenter.PowerOn(ctx, p.VM.view())
}
