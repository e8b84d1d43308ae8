// Package lab keeps a world running in real time, and lets other processes control it.
package lab

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/vrepro/vrepro/internal/jsonfile"
)

const (
	recordFile = "lab.json"
	// LogFile takes the output of a detached lab.
	LogFile       = "lab.log"
	recordVersion = 1
	// DirVariable names the lab for commands that are given no --dir. A lab's env file sets it.
	DirVariable = "VREPRO_LAB"
)

// record is what a lab's directory says about it. The lab's process holds a lock on the directory while it lives.
type record struct {
	FormatVersion int `json:"formatVersion"`
	PID           int `json:"pid"`
	// Control and Token are empty until the lab is ready.
	Control string `json:"control"`
	Token   string `json:"token"`
	// Files are all that the lab made in the directory, apart from this record.
	Files []string `json:"files"`
	// MadeDir says that the directory itself is the lab's.
	MadeDir bool `json:"madeDir"`
	// Hosted says that the lab has a host cluster to give back.
	Hosted bool `json:"hosted,omitempty"`
	// Failure is why the lab stopped by itself.
	Failure string `json:"failure,omitempty"`
}

// Dir is a lab's directory, as an absolute path.
type Dir string

// ResolveDir applies the defaults: $VREPRO_LAB, or else a directory under the user's home.
func ResolveDir(path string) (Dir, error) {
	if path == "" {
		path = os.Getenv(DirVariable)
	}
	if path == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("there is no default place for a lab (%w); pass --dir", err)
		}
		path = filepath.Join(cache, "vrepro-lab")
	}
	absolute, err := filepath.Abs(path)
	return Dir(absolute), err
}

// Path returns the path of a file in the directory.
func (d Dir) Path(name string) string { return filepath.Join(string(d), name) }

// lock reports false if a live lab has the directory.
func (d Dir) lock() (*flock.Flock, bool, error) {
	lock := flock.New(string(d), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryLock()
	return lock, free, err
}

func (d Dir) read() (r record, err error) {
	if err := jsonfile.Read(d.Path(recordFile), recordVersion, &r); err != nil {
		return record{}, err
	}
	if r.PID == 0 {
		return record{}, jsonfile.Damaged(d.Path(recordFile), errors.New("it names no process"))
	}
	if slices.ContainsFunc(r.Files, func(name string) bool { return !filepath.IsLocal(name) }) {
		return record{}, fmt.Errorf("%s names a file outside its directory", d.Path(recordFile))
	}
	return r, nil
}

func (d Dir) write(r record) error { return jsonfile.Write(d.Path(recordFile), r, 0o600) }

// claim is a directory that this process has locked.
type claim struct {
	dir    Dir
	lock   *flock.Flock
	record record
}

// claim takes a directory that is new, empty, or holds only what a dead lab left.
func (d Dir) claim(hosted bool) (_ *claim, err error) {
	_, missing := os.Stat(string(d))
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, err
	}
	lock, free, err := d.lock()
	if err != nil {
		return nil, err
	}
	if !free {
		return nil, fmt.Errorf("a lab is already running in %s; stop it with `vrepro down`, or choose another --dir", d)
	}
	defer func() {
		if err != nil {
			_ = lock.Unlock()
		}
	}()
	info, err := os.Stat(string(d))
	if err != nil {
		return nil, err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok && int(owner.Uid) != os.Getuid() {
		return nil, fmt.Errorf("%s belongs to another user; choose another --dir", d)
	}
	dead, _ := d.read()
	if others, err := d.othersThan(dead); err != nil {
		return nil, err
	} else if len(others) > 0 {
		return nil, fmt.Errorf("%s holds files that are not a lab's (%s); choose an empty or new --dir", d, strings.Join(others[:min(3, len(others))], ", "))
	}
	c := &claim{dir: d, lock: lock, record: record{
		FormatVersion: recordVersion, PID: os.Getpid(), Files: []string{LogFile}, MadeDir: missing != nil || dead.MadeDir, Hosted: hosted,
	}}
	return c, errors.Join(d.removeFiles(dead), os.Chmod(string(d), 0o700), d.write(c.record))
}

// othersThan lists the entries that the lab did not make.
func (d Dir) othersThan(r record) (others []string, err error) {
	entries, err := os.ReadDir(string(d))
	for _, entry := range entries {
		// A lab that is killed while it writes its record leaves a hidden copy.
		if name := entry.Name(); r.FormatVersion == 0 || !strings.HasPrefix(strings.TrimPrefix(name, "."), recordFile) && !slices.Contains(r.Files, name) {
			others = append(others, name)
		}
	}
	return others, err
}

// removeFiles goes backwards, so that a folder comes after what is in it. One that holds anything else stays.
func (d Dir) removeFiles(r record) (err error) {
	for _, name := range slices.Backward(r.Files) {
		if problem := os.Remove(d.Path(name)); !errors.Is(problem, fs.ErrNotExist) && !errors.Is(problem, syscall.ENOTEMPTY) {
			err = errors.Join(err, problem)
		}
	}
	return err
}

// release removes what the lab made, and nothing else.
func (c *claim) release() error {
	err := errors.Join(c.dir.removeFiles(c.record), os.Remove(c.dir.Path(recordFile)))
	if c.record.MadeDir {
		// This fails, as it should, if the user has put files there.
		_ = os.Remove(string(c.dir))
	}
	return errors.Join(err, c.lock.Unlock())
}
