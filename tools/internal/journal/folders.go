package journal

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gofrs/flock"
)

// ErrBusy means that another process holds a lock.
var ErrBusy = errors.New("another run of this fix is in progress")

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9.]+`)

// DefaultRoot is the folder, in the user's state directory, for the backups of the API server at that address.
func DefaultRoot(server string) (string, error) {
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("find a place for the backup: %w", err)
		}
		state = filepath.Join(home, ".local", "state")
	}
	address := strings.TrimSuffix(strings.TrimPrefix(server, "https://"), "/")
	sum := sha256.Sum256([]byte(address))
	return filepath.Join(state, "vrepro", "backups", fmt.Sprintf("%.80s-%x", unsafeInName.ReplaceAllString(address, "-"), sum[:4])), nil
}

// Create starts a run in a new folder of root, named after the fix and numbered.
func Create(root string, journal Journal) (*Run, error) {
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, err
	}
	for number := 1; ; number++ {
		run := &Run{Dir: filepath.Join(root, fmt.Sprintf("%s-%03d", journal.Fix, number)), Journal: journal}
		err := os.Mkdir(run.Dir, 0o700)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		// The journal comes last, because it is what makes the folder a run.
		if err == nil {
			err = run.saveChanges()
		}
		if err == nil {
			err = run.Save()
		}
		return run, err
	}
}

// IsRun reports whether the folder holds a journal.
func IsRun(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, journalFile))
	return err == nil
}

// List returns the backup folders in root whose names begin with prefix. A root that does not exist has none.
func List(root, prefix string) ([]string, error) {
	entries, err := os.ReadDir(root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var dirs []string
	for _, entry := range entries {
		if dir := filepath.Join(root, entry.Name()); strings.HasPrefix(entry.Name(), prefix) && IsRun(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs, err
}

// Lock excludes other runs of the fix from root, until unlock is called or the process ends.
func Lock(root, fix string) (unlock func(), err error) {
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(root, "."+unsafeInName.ReplaceAllString(fix, "-")+".lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("%w: it holds %s", ErrBusy, lock.Path())
	}
	return func() { _ = lock.Unlock() }, nil
}
