package fix

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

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
	plan := newPlan(c.Finding)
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
	plan.warn("A change to library %s can roll every node of every cluster that uses it. The evidence shows: %s.",
		library.Name, strings.Join(libraryUsers(&s.Management, library, c.Cluster), ", "))
	if !s.Management.ListedEverywhere(snapshot.KindCluster, snapshot.KindSourceBinding, snapshot.KindVirtualMachine) {
		plan.warn("Other namespaces were not seen, so more clusters than these may use the library, and may roll.")
	}
	if err := plan.addRestart(&s.Management, snapshot.VMOperator); err != nil {
		return nil, err
	}
	plan.addAll(verifyUnblocked(s, c.Cluster, blocked), "Wait until image %s is back, the volumes move and the stuck Machines are gone", vm.Image)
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
		return library, badChoice("give either --rename-from or --import-from, not both")
	case options.ImportFrom != "":
		return p.addImport(libraries, vm.Image, options)
	case present:
		return library, nil
	case options.RenameFrom != "":
		return p.addRename(libraries, options.RenameFrom, vm.Image)
	}
	return library, badChoice("image %s must be put back: give --rename-from with the present name of its library item, or --import-from with an OVF or OVA file (%s)",
		vm.Image, contents(libraries))
}

func (p *Plan) addRename(libraries snapshot.List[snapshot.Library], from, to string) (snapshot.Library, error) {
	library, ok := libraries.Find(holding(from))
	if !libraries.Collected {
		library, ok = libraries.Items[0], true
	}
	if !ok {
		return library, badChoice("there is no item %q to rename (%s)", from, contents(libraries))
	}
	if library.Subscribed {
		return library, fmt.Errorf("library %s is subscribed: rename the item where it is published", library.Name)
	}
	p.add(action.RenameItem{Library: action.Library{ID: library.ID, Name: library.Name}, From: from, To: to}, "Rename item %s of library %s back to %s", from, library.Name, to)
	return library, nil
}

func (p *Plan) addImport(libraries snapshot.List[snapshot.Library], name string, options Options) (snapshot.Library, error) {
	// An item of that name may be the empty remains of an interrupted upload.
	library, ok := libraries.Find(holding(name))
	if !ok {
		library, ok = libraries.Find(func(l snapshot.Library) bool { return !l.Subscribed })
	}
	if !ok {
		return library, errors.New("the namespace has only subscribed libraries: restore the item where it is published")
	}
	file, err := p.importFile(options)
	if err != nil {
		return library, ChoiceError{err.Error()}
	}
	p.add(action.ImportItem{Library: action.Library{ID: library.ID, Name: library.Name}, Name: name, File: file, Exists: holding(name)(library)},
		"Import item %s into library %s", name, library.Name)
	return library, nil
}

// importFile is absolute, so that a run can be resumed from another folder.
func (p *Plan) importFile(options Options) (string, error) {
	if options.Elsewhere {
		return options.ImportFrom, nil
	}
	appliance, err := live.OpenAppliance(options.ImportFrom)
	if err == nil {
		err = appliance.Verify()
	}
	if err != nil {
		return "", err
	}
	if appliance.Manifest == "" {
		p.warn("%s has no manifest, so there is no checksum that would show damage to it.", options.ImportFrom)
	}
	return filepath.Abs(options.ImportFrom)
}

func holding(item string) func(snapshot.Library) bool {
	return func(library snapshot.Library) bool { return slices.Contains(library.Items, item) }
}

func contents(libraries snapshot.List[snapshot.Library]) string {
	if !libraries.Collected {
		return "vCenter's content libraries were not collected"
	}
	var parts []string
	for _, library := range libraries.Items {
		parts = append(parts, fmt.Sprintf("library %s has %s", library.Name, cmp.Or(strings.Join(library.Items, ", "), "no items")))
	}
	return strings.Join(parts, "; ")
}

func boundLibraries(s *snapshot.Snapshot, namespace string) (snapshot.List[snapshot.Library], error) {
	bound := s.VCenter.Libraries
	if !bound.Collected {
		// A namespace's only library is known by its ID, which govc takes for a name.
		bound.Items = nil
		for _, provider := range s.Management.LibraryProviders.Items {
			bound.Items = append(bound.Items, snapshot.Library{ID: provider.Target, Name: provider.Target})
		}
	}
	bound.Items = bound.Where(func(library snapshot.Library) bool { return isBound(&s.Management, namespace, library) })
	if !bound.Collected && len(bound.Items) != 1 {
		return bound, fmt.Errorf("vCenter's content libraries were not collected: %s", cmp.Or(bound.Problem, "no vCenter was given"))
	}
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

func verifyUnblocked(s *snapshot.Snapshot, cluster string, blocked []diagnose.BlockedVM) action.Sequence {
	vm, images := blocked[0].VM, s.Management.ClusterImages
	// A bundle can hold an empty list of a kind that the Supervisor does not serve.
	supervisor := action.AwaitImage{Namespace: vm.Namespace, Image: vm.Image, ClusterImages: len(images.Items) > 0 || images.Collected && vm.Version != "v1alpha1"}
	workload := action.AwaitAttachments{Target: action.On(s, s.Workload(cluster))}
	for _, b := range blocked {
		for _, machine := range b.Machines {
			supervisor.Machines = append(supervisor.Machines, machine.Name)
		}
		for _, attachment := range b.Attachments {
			workload.Names = append(workload.Names, attachment.Name)
		}
	}
	if len(workload.Names) == 0 {
		return action.Sequence{supervisor}
	}
	return action.Sequence{supervisor, workload}
}
