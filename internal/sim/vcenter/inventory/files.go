package inventory

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vmdk"
)

const libraryDirPrefix = "contentlib-"

// fileTree is the directory in which vcsim keeps its files, with one directory for each datastore.
type fileTree struct{ dir string }

// splitPath returns the datastore's name and the rest of a datastore path, if that stays within the datastore.
func splitPath(datastorePath string) (name, relative string, ok bool) {
	var p object.DatastorePath
	if !p.FromString(datastorePath) {
		return "", "", false
	}
	relative = path.Clean(strings.TrimLeft(p.Path, "/"))
	return p.Datastore, relative, filepath.IsLocal(relative)
}

// canonicalPath gives all spellings of a file one form, so that locks can compare them.
func canonicalPath(datastorePath string) string {
	if name, relative, ok := splitPath(datastorePath); ok {
		return "[" + name + "] " + relative
	}
	return datastorePath
}

// local returns the local name of a checked datastore path.
func (d fileTree) local(datastorePath string) string {
	name, relative, _ := splitPath(datastorePath)
	return filepath.Join(d.dir, name, relative)
}

// pathOf is the inverse of local. It returns other names unchanged.
func (d fileTree) pathOf(file string) string {
	if within, ok := strings.CutPrefix(file, d.dir+string(filepath.Separator)); ok {
		name, relative, _ := strings.Cut(filepath.ToSlash(within), "/")
		return "[" + name + "] " + relative
	}
	return file
}

func (d fileTree) exists(datastorePath string) bool {
	info, err := os.Stat(d.local(datastorePath))
	return err == nil && !info.IsDir()
}

func isDisk(name string) bool {
	return strings.HasSuffix(name, ".vmdk") && !strings.HasSuffix(name, "-flat.vmdk")
}

// disks leaves out the files of library items, whose directories have random names.
func (d fileTree) disks() []string {
	var disks []string
	_ = filepath.WalkDir(d.dir, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && strings.HasPrefix(entry.Name(), libraryDirPrefix):
			return filepath.SkipDir
		case !entry.IsDir() && isDisk(file):
			disks = append(disks, d.pathOf(file))
		}
		return nil
	})
	slices.Sort(disks)
	return disks
}

func (d fileTree) extent(disk string) string {
	return d.local(simulator.VirtualDiskBackingFileName(disk))
}

func (d fileTree) createDisk(disk string) error {
	file, extent := d.local(disk), d.extent(disk)
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	var descriptor strings.Builder
	if err := vmdk.NewDescriptor(vmdk.Extent{Info: filepath.Base(extent)}).Write(&descriptor); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(file, []byte(descriptor.String()), 0o600), os.WriteFile(extent, nil, 0o600))
}

// removeDisk does nothing if the disk is gone already.
func (d fileTree) removeDisk(disk string) {
	_ = os.Remove(d.local(disk))
	_ = os.Remove(d.extent(disk))
}

// removeSnapshotFiles deletes the empty files that vcsim makes for snapshots. It would write to the standard logger
// on meeting one at the next snapshot.
func (d fileTree) removeSnapshotFiles(vmx string) {
	home := filepath.Dir(d.local(vmx))
	entries, _ := os.ReadDir(home)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".vmsn" {
			_ = os.Remove(filepath.Join(home, entry.Name()))
		}
	}
}

// removeHome deletes the files that vcsim made for a VM, and their directory if nothing else is in it.
func (d fileTree) removeHome(vmx string) {
	d.removeSnapshotFiles(vmx)
	file := d.local(vmx)
	home := filepath.Dir(file)
	for _, name := range []string{file, strings.TrimSuffix(file, ".vmx") + ".nvram", filepath.Join(home, "vmware.log")} {
		_ = os.Remove(name)
	}
	if filepath.Dir(home) != d.dir {
		_ = os.Remove(home)
	}
}

// moveHome moves a VM's configuration. Its log stays, because vcsim goes on writing there.
func (d fileTree) moveHome(from, to string) error {
	d.removeSnapshotFiles(from)
	if err := os.MkdirAll(filepath.Dir(d.local(to)), 0o700); err != nil {
		return err
	}
	return os.Rename(d.local(from), d.local(to))
}

// freeHome returns the homePath of a VM that comes to a datastore. One that was renamed may still live in the obvious one.
func (d fileTree) freeHome(datastore, vm string) string {
	home := homePath(datastore, vm)
	for n := 1; d.exists(home+".vmx") || d.exists(home+".vmdk") || d.exists(path.Dir(home)+"/vmware.log"); n++ {
		home = homePath(datastore, fmt.Sprintf("%s_%d", vm, n))
	}
	return home
}

// homePath returns the datastore path of a VM's own files, without their extension.
func homePath(datastore, folder string) string {
	return fmt.Sprintf("[%s] %s/%s", datastore, folder, path.Base(folder))
}
