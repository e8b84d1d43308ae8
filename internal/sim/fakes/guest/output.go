package guest

import "time"

// WatchOutput shows each guest's cloud-init output to see: now, and whenever cloud-init has run. It replaces any
// earlier watcher.
func (g *Guests) WatchOutput(see func(vm, output string)) {
	g.seeOutput = see
	for _, vm := range g.bed.VCenter.VMs() {
		if output := g.Files(vm.UUID)[outputLog]; output != "" {
			see(vm.Name, output)
		}
	}
}

// syncWatched is sync, and shows the watcher any new output, which would otherwise go with the VM.
func (g *Guests) syncWatched(uuid string) (time.Duration, error) {
	before := g.Files(uuid)[outputLog]
	wait, err := g.sync(uuid)
	if output := g.Files(uuid)[outputLog]; g.seeOutput != nil && output != "" && output != before {
		vm, _ := g.bed.VCenter.VM(uuid) // A guest has files only while its VM exists.
		g.seeOutput(vm.Name, output)
	}
	return wait, err
}
