package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// Down stops the lab, even in the middle of a request or of starting, and removes what it made. It also tidies up
// after a lab that was killed.
func (d Dir) Down(ctx context.Context) error {
	r, err := d.read()
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w in %s", errNoLab, d)
	} else if err != nil {
		return err
	}
	lock, free, err := d.lock()
	if err != nil {
		return err
	}
	if !free {
		// The lock shows that the process in the record is still the lab.
		if err := stopProcess(ctx, r, lock); err != nil {
			return err
		}
	}
	if r, err = d.read(); err != nil {
		return lock.Unlock()
	}
	return (&claim{dir: d, lock: lock, record: r}).release()
}

// stopProcess returns with the lock taken, or with the directory gone.
func stopProcess(ctx context.Context, r record, lock *flock.Flock) error {
	pid, limit := r.PID, 15*time.Second
	if r.Hosted {
		// It first removes what it made there, or deletes the kind cluster.
		limit = 10 * time.Minute
	}
	if pid <= 1 {
		return fmt.Errorf("the lab's record names the process %d", pid)
	}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		if err := syscall.Kill(pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
			return fmt.Errorf("stopping process %d: %w", pid, err)
		}
		patience, cancel := context.WithTimeout(ctx, limit)
		_, err := lock.TryLockContext(patience, 20*time.Millisecond)
		cancel()
		if err == nil || errors.Is(err, fs.ErrNotExist) || ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return fmt.Errorf("process %d does not stop", pid)
}
