package assemble

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

func (r *reader) fillVCenter() {
	v := &r.site.VCenter
	items := map[string][]string{}
	var listings []*file
	for _, f := range r.files {
		if f.manifest != nil && f.manifest.VCenter != nil {
			*v = f.manifest.VCenter.View(f.vmLocator())
		}
	}
	for _, f := range r.files {
		if f.failure != "" && path.Base(f.path) == "vms.missing" {
			v.VMs.Close(problem(f.failure))
		}
		if f.VCenter.HasVMs {
			listings = append(listings, f)
		}
		for _, vm := range f.VCenter.VMs {
			vm.Origin.File = f.path
			v.VMs.Items = append(v.VMs.Items, vm)
		}
		for _, template := range f.VCenter.Templates {
			template.Origin.File = f.path
			v.Templates.Items = append(v.Templates.Items, template)
		}
		if f.VCenter.HasVMs && len(f.Problems) == 0 && r.hasManifestIn(path.Dir(path.Dir(f.path))) {
			// Only the collection script is known to have asked for every folder.
			v.Templates.Close(nil)
		}
		v.Libraries.Items = append(v.Libraries.Items, f.VCenter.Libraries...)
		for id, names := range f.VCenter.Items {
			items[id] = names
		}
	}
	slices.SortStableFunc(v.VMs.Items, func(a, b snapshot.VM) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.UUID, b.UUID)) })
	v.VMs.Items = slices.CompactFunc(v.VMs.Items, func(a, b snapshot.VM) bool { return a.Name == b.Name && a.UUID == b.UUID })
	if len(listings) > 0 && !v.VMs.Collected {
		v.VMs.Close(r.checkVMs(listings))
	}
	addItems(&v.Libraries, items)
}

// vmLocator finds VMs in a bundle's manifest, in their order.
func (f *file) vmLocator() func(string) snapshot.Origin {
	rest, line := f.Bundle, 1
	return func(id string) snapshot.Origin {
		if i := bytes.Index(rest, []byte(`"id": "`+id+`"`)); i >= 0 {
			line, rest = line+bytes.Count(rest[:i], []byte("\n")), rest[i:]
		}
		return snapshot.Origin{File: f.path, Line: line}
	}
}

// checkVMs tests govc's output, which does not say what it was asked for, against the Nodes.
func (r *reader) checkVMs(listings []*file) error {
	for _, f := range listings {
		if len(f.Problems) > 0 {
			return fmt.Errorf("%s is broken", f.path)
		}
	}
	if slices.ContainsFunc(listings, func(f *file) bool { return r.hasManifestIn(path.Dir(path.Dir(f.path))) }) {
		return nil
	}
	vms := r.site.VCenter.VMs.Items
	if len(vms) < 2 {
		return errors.New("only some were given")
	}
	known := map[string]bool{}
	for _, vm := range vms {
		known["vsphere://"+strings.ToLower(vm.UUID)], known[strings.ToLower(vm.Name)] = true, true
	}
	for _, kube := range r.site.Workloads {
		for _, node := range kube.Nodes.Items {
			if id := strings.ToLower(node.ProviderID); strings.HasPrefix(id, "vsphere://") && !known[id] && !known[node.Name] {
				return fmt.Errorf("the VM of Node %s is not among them", node.Name)
			}
		}
	}
	return nil
}

func (r *reader) hasManifestIn(folder string) bool {
	return slices.ContainsFunc(r.files, func(f *file) bool { return f.manifest != nil && path.Dir(f.path) == folder })
}

// addItems joins govc's two listings. Libraries count as collected only with their items.
func addItems(libraries *snapshot.List[snapshot.Library], items map[string][]string) {
	slices.SortStableFunc(libraries.Items, func(a, b snapshot.Library) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	libraries.Items = slices.CompactFunc(libraries.Items, func(a, b snapshot.Library) bool { return a.ID == b.ID })
	for i, library := range libraries.Items {
		if names, ok := items[library.ID]; ok {
			libraries.Items[i].Items = slices.Sorted(slices.Values(names))
			libraries.Close(nil)
		}
	}
}
