package binaries

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"

	"github.com/vrepro/vrepro/fixtures"
)

const lockPollInterval = 50 * time.Millisecond

// cache is the folder for the pinned programs. It appears by a rename, so it is never seen half filled.
type cache struct {
	dir string
}

func newCache(root string) (cache, error) {
	if root == "" {
		userCache, err := os.UserCacheDir()
		if err != nil {
			return cache{}, fmt.Errorf("find a cache folder (set VREPRO_CACHE_DIR): %w", err)
		}
		root = filepath.Join(userCache, "vrepro")
	}
	name := fmt.Sprintf("%s-%s-%s", fixtures.KubernetesVersion, runtime.GOOS, runtime.GOARCH)
	dir, err := filepath.Abs(filepath.Join(root, "binaries", name))
	return cache{dir: dir}, err
}

func (c cache) lookup() (Set, bool) {
	set, err := locateInstalled(c.dir, sourceCache)
	return set, err == nil
}

func (c cache) lock(ctx context.Context, progress io.Writer) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(c.dir), 0o755); err != nil {
		return nil, fmt.Errorf("create the cache (set VREPRO_CACHE_DIR to move it): %w", err)
	}
	lock := flock.New(c.dir + ".lock")
	locked, err := lock.TryLock()
	if err == nil && !locked {
		fmt.Fprintf(progress, "Waiting for another process to fill %s\n", c.dir)
		_, err = lock.TryLockContext(ctx, lockPollInterval)
	}
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// install replaces the cache's content with the programs of src. The caller holds the lock.
func (c cache) install(ctx context.Context, src source) (Set, error) {
	// The name is fixed so that the next install sweeps up after one that was killed.
	staging := c.dir + ".partial"
	if err := os.RemoveAll(staging); err != nil {
		return Set{}, err
	}
	defer func() { _ = os.RemoveAll(staging) }()

	staged, err := stage(ctx, src, staging)
	if err != nil {
		return Set{}, err
	}
	if err := os.RemoveAll(c.dir); err != nil {
		return Set{}, err
	}
	if err := os.Rename(staged, c.dir); err != nil {
		return Set{}, err
	}
	return locateInstalled(c.dir, src.name)
}

// stage fetches the programs into a folder under staging, and proves that they run on their own.
func stage(ctx context.Context, src source, staging string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()

	dest, scratch := filepath.Join(staging, "programs"), filepath.Join(staging, "scratch")
	for _, dir := range []string{dest, scratch} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return "", err
		}
	}
	if err := src.fetch(ctx, dest, scratch); err != nil {
		return "", err
	}
	if err := os.RemoveAll(scratch); err != nil {
		return "", err
	}
	set, err := locateInstalled(dest, src.name)
	if err != nil {
		return "", err
	}
	_, err = Versions(ctx, set)
	return dest, err
}
