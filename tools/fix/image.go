package fix

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/tools/internal/action"
	"github.com/vrepro/vrepro/tools/internal/diagnose"
	"github.com/vrepro/vrepro/tools/internal/live"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

func planRestoreImage(s *snapshot.Snapshot, options Options) (*Plan, error) {
	c, err := choose(diagnose.ImageDeletion(s), options.Cluster)
	if err != nil {
		return nil, err
	}
	plan := newPlan(c.Cluster)
	vm := c.Targets[0].VM
	var blocked []diagnose.BlockedVM
	for _, target := range c.Targets {
		if target.VM.Image == vm.Image {
			blocked = append(blocked, target)
		} else {
			plan.warn("%s lacks another image, %s. Run this fix again for it.", target.VM, target.VM.Image)
		}
	}
	library, err := plan.addRestoreItem(s, vm, options)
	if err != nil {
		return nil, err
	}
	plan.warn("A change to library %s can roll every node of every cluster that uses it: %s.",
		library.Name, strings.Join(libraryUsers(&s.Management, library, c.Cluster), ", "))
	if err := plan.addRestart(&s.Management, snapshot.VMOperator); err != nil {
		return nil, err
	}
	plan.add(verifyUnblocked(s, c.Cluster, blocked), "Wait until image %s is back, the volumes move and the stuck Machines are gone", vm.Image)
	return plan, nil
}

// addRestoreItem adds no step if the item is back already and only vm-operator has yet to notice.
func (p *Plan) addRestoreItem(s *snapshot.Snapshot, vm snapshot.VirtualMachine, options Options) (snapshot.Library, error) {
	libraries, err := boundLibraries(s, vm.Namespace)
	if err != nil {
		return snapshot.Library{}, err
	}
	library, present := libraries.Find(holding(vm.Image))
	switch {
	case options.RenameFrom != "" && options.ImportFrom != "":
		return library, errors.New("give either an item to rename or a file to import, not both")
	case options.ImportFrom != "":
		return p.addImport(libraries, vm.Image, options.ImportFrom)
	case present:
		return library, nil
	case options.RenameFrom != "":
		return p.addRename(&s.Management, libraries, options.RenameFrom, vm.Image)
	}
	return library, fmt.Errorf("image %s must be put back: give the present name of its library item, or an OVF or OVA file to import (%s)",
		vm.Image, contents(libraries))
}

func (p *Plan) addRename(m *snapshot.Kube, libraries snapshot.List[snapshot.Library], from, to string) (snapshot.Library, error) {
	library, ok := libraries.Find(holding(from))
	if !ok {
		return library, fmt.Errorf("there is no item %q to rename (%s)", from, contents(libraries))
	}
	if library.Subscribed {
		return library, fmt.Errorf("library %s is subscribed: rename the item where it is published", library.Name)
	}
	if user, used := m.VirtualMachines.Find(func(vm snapshot.VirtualMachine) bool { return vm.Image == from }); used {
		return library, fmt.Errorf("renaming %s would take its image from %s: import a copy instead", from, user)
	}
	p.add(action.RenameItem{Library: library, From: from, To: to}, "Rename item %s of library %s back to %s", from, library.Name, to)
	return library, nil
}

func (p *Plan) addImport(libraries snapshot.List[snapshot.Library], name, file string) (snapshot.Library, error) {
	// An item of that name may be the empty remains of an interrupted upload.
	library, ok := libraries.Find(holding(name))
	if !ok {
		library, ok = libraries.Find(func(l snapshot.Library) bool { return !l.Subscribed })
	}
	if !ok {
		return library, errors.New("the namespace has only subscribed libraries: restore the item where it is published")
	}
	appliance, err := live.OpenAppliance(file)
	if err != nil {
		return library, err
	}
	p.add(action.ImportItem{Library: library, Name: name, Appliance: appliance}, "Import item %s into library %s", name, library.Name)
	return library, nil
}

func holding(item string) func(snapshot.Library) bool {
	return func(library snapshot.Library) bool { return slices.Contains(library.Items, item) }
}

func contents(libraries snapshot.List[snapshot.Library]) string {
	var parts []string
	for _, library := range libraries.Items {
		parts = append(parts, fmt.Sprintf("library %s has %s", library.Name, cmp.Or(strings.Join(library.Items, ", "), "no items")))
	}
	return strings.Join(parts, "; ")
}

func boundLibraries(s *snapshot.Snapshot, namespace string) (snapshot.List[snapshot.Library], error) {
	bound := s.VCenter.Libraries
	if !bound.Collected {
		return bound, fmt.Errorf("vCenter's content libraries were not collected: %s", cmp.Or(bound.Problem, "no vCenter was given"))
	}
	bound.Items = bound.Where(func(library snapshot.Library) bool { return isBound(&s.Management, namespace, library) })
	if len(bound.Items) == 0 {
		return bound, fmt.Errorf("no ContentSourceBinding in namespace %s leads, through a ContentSource and a ContentLibraryProvider, to a library in this vCenter", namespace)
	}
	return bound, nil
}

func isBound(m *snapshot.Kube, namespace string, library snapshot.Library) bool {
	return slices.ContainsFunc(m.SourceBindings.Items, func(binding snapshot.Link) bool {
		source, _ := m.ContentSources.Get("", binding.Target)
		provider, _ := m.LibraryProviders.Get("", source.Target)
		return binding.Namespace == namespace && provider.Target == library.ID
	})
}

func libraryUsers(m *snapshot.Kube, library snapshot.Library, affected string) []string {
	users := []string{affected}
	for _, cluster := range m.Clusters.Items {
		if cluster.Key() != affected && isBound(m, cluster.Namespace, library) {
			users = append(users, cluster.Key())
		}
	}
	return users
}

func verifyUnblocked(s *snapshot.Snapshot, cluster string, blocked []diagnose.BlockedVM) action.Action {
	vm := blocked[0].VM
	var machines []snapshot.Machine
	var attachments []snapshot.VolumeAttachment
	for _, b := range blocked {
		machines, attachments = append(machines, b.Machines...), append(attachments, b.Attachments...)
	}
	kinds := []snapshot.Kind{snapshot.KindImage, snapshot.KindMachine}
	if s.Management.ClusterImages.Collected {
		kinds = append(kinds, snapshot.KindClusterImage)
	}
	supervisor := action.Verify{Kinds: kinds, Namespace: vm.Namespace, Timeout: time.Hour, Pending: func(m *snapshot.Kube) string {
		if !diagnose.HasImage(m, vm.Namespace, vm.Image) {
			return "image " + vm.Image + " has not appeared"
		}
		for _, machine := range machines {
			if _, exists := m.Machines.Get(machine.Namespace, machine.Name); exists {
				return machine.String() + " is not deleted"
			}
		}
		return ""
	}}
	if len(attachments) == 0 {
		return supervisor
	}
	return action.Sequence{supervisor, verifyAttachments(action.On(s, s.Workload(cluster)), attachments)}
}

func verifyAttachments(workload action.Target, attachments []snapshot.VolumeAttachment) action.Verify {
	// The attacher backs off for up to 5 minutes, after an attempt of up to 8.
	const timeout = 20 * time.Minute
	return action.Verify{Target: workload, Kinds: []snapshot.Kind{snapshot.KindVolumeAttachment}, Timeout: timeout, Pending: func(w *snapshot.Kube) string {
		for _, attachment := range attachments {
			if current, _ := w.VolumeAttachments.Get("", attachment.Name); current.Error != "" {
				return attachment.String() + " still fails: " + current.Error
			}
		}
		return ""
	}}
}
