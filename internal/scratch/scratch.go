// Package scratch makes temporary directories that a later process removes if their owner was killed.
package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	prefix = "vrepro-"
	// ownerFile stays locked for as long as the directory's maker lives. A directory without one is never swept.
	ownerFile = ".owner"
)

// Dir is a temporary directory.
type Dir struct {
	Path  string
	owner *os.File
}

// New makes a private directory whose name tells its purpose. The caller removes or keeps it.
func New(purpose string) (*Dir, error) {
	// A relative $TMPDIR would mean something else to a child that runs in another directory.
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	path, err := os.MkdirTemp(parent, prefix+purpose+"-")
	if err != nil {
		return nil, err
	}
	d := &Dir{Path: path}
	// The file gets its name only once it is locked.
	if d.owner, err = os.Create(filepath.Join(path, ownerFile+".new")); err == nil && lock(d.owner) {
		err = os.Rename(d.owner.Name(), filepath.Join(path, ownerFile))
	}
	if err != nil {
		return nil, errors.Join(err, d.Remove())
	}
	return d, nil
}

func lock(file *os.File) bool {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}

// Remove removes the directory and all in it. It does nothing to a nil Dir.
func (d *Dir) Remove() error {
	if d == nil {
		return nil
	}
	defer func() { _ = d.owner.Close() }()
	return os.RemoveAll(d.Path)
}

// Keep hands the directory over to the user, unless it is empty. It does nothing to a nil Dir.
func (d *Dir) Keep() {
	if d != nil {
		_, _, _ = os.Remove(filepath.Join(d.Path, ownerFile)), os.Remove(d.owner.Name()), d.owner.Close()
		_ = os.Remove(d.Path)
	}
}

// Sweep removes this user's directories whose makers have gone. What it cannot remove, it leaves.
func Sweep() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid() {
			sweep(filepath.Join(os.TempDir(), entry.Name()))
		}
	}
}

func sweep(dir string) {
	owner, err := os.Open(filepath.Join(dir, ownerFile))
	if err != nil {
		return
	}
	defer func() { _ = owner.Close() }()
	if !lock(owner) {
		return
	}
	// Keep may have come between the opening and the locking.
	if _, err := os.Stat(owner.Name()); err == nil {
		_ = os.RemoveAll(dir)
	}
}
