package fix

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/action"
	"github.com/vrepro/vrepro/tools/internal/journal"
	"github.com/vrepro/vrepro/tools/internal/script"
)

// Backup is the folder that one run of a fix has left.
type Backup struct {
	Dir     string `json:"backup"`
	Fix     string `json:"fix"`
	Cluster string `json:"cluster"`
	// Changes are what the run changed, the latest first.
	Changes []Change `json:"changes"`
	// Flags are those of the Backups that made it.
	Flags map[string][]string `json:"-"`
	// Undone means that an Undo has already succeeded.
	Undone bool `json:"undone"`
}

// Change is one thing that a fix changed.
type Change struct {
	What string `json:"what"`
	// Outcome is empty until Undo has run.
	Outcome Outcome `json:"outcome,omitempty"`
	// Reason says why the change was not restored.
	Reason string `json:"reason,omitempty"`
}

// Outcome is what Undo made of a Change.
type Outcome string

// The outcomes.
const (
	// Restored means that it is as it was before the fix.
	Restored Outcome = "restored"
	// Lasting means that it cannot be restored, or not safely.
	Lasting Outcome = "lasting"
	// Failed means that the write failed, or that someone has changed it since.
	Failed Outcome = "failed"
)

// OpenBackup reads a backup folder, or the only one in dir.
func OpenBackup(dir string) (*Backup, error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, err
	}
	if !journal.IsRun(dir) {
		dirs, err := journal.List(dir, "")
		switch {
		case err != nil || len(dirs) == 0:
			return nil, fmt.Errorf("%s is not a backup folder: it has no journal.json", dir)
		case len(dirs) > 1:
			return nil, badChoice("%s holds several backups: choose one of %s", dir, strings.Join(dirs, ", "))
		}
		dir = dirs[0]
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	run, err := journal.Open(dir)
	if err != nil {
		return nil, err
	}
	return describe(run), nil
}

func describe(run *journal.Run) *Backup {
	b := &Backup{
		Dir: run.Dir, Fix: script.Printable(run.Fix), Cluster: script.Printable(run.Cluster),
		Changes: []Change{}, Flags: run.Flags, Undone: run.State == journal.Undone,
	}
	for _, change := range slices.Backward(run.Changes) {
		b.Changes = append(b.Changes, Change{What: script.Printable(change.What)})
	}
	return b
}

// Undo restores what it can, and sets each change's Outcome. It fails if any of them is Failed, and can then be
// called again. The run is never resumed afterwards.
func (b *Backup) Undo(ctx context.Context, site Site) error {
	unlock, err := Backups{Site: site, Dir: filepath.Dir(b.Dir)}.Lock(b.Fix)
	if err != nil {
		return err
	}
	defer unlock()
	// A run may have gone on until the lock was free.
	run, err := journal.Open(b.Dir)
	if err != nil {
		return err
	}
	if *b = *describe(run); b.Undone {
		return nil
	}
	env := site.env()
	env.Undoing = true
	defer env.Close(ctx)
	for _, change := range run.Changes {
		if err := change.Undo.Prepare(ctx, env); err != nil {
			return fmt.Errorf("nothing was changed: %w", err)
		}
	}
	if err := checkSite(ctx, env, run); err != nil {
		return err
	}
	run.State = journal.Undoing
	if err := run.Save(); err != nil {
		return err
	}
	if failures := b.restore(ctx, env, run.Changes); failures > 0 {
		return fmt.Errorf("%d of %d changes could not be restored", failures, len(b.Changes))
	}
	run.State, b.Undone = journal.Undone, true
	return run.Save()
}

func (b *Backup) restore(ctx context.Context, env *action.Env, recorded []journal.Change) (failures int) {
	for i := range b.Changes {
		change := &b.Changes[i]
		err := recorded[len(recorded)-1-i].Undo.Apply(ctx, env)
		if err == nil {
			change.Outcome = Restored
			continue
		}
		change.Outcome, change.Reason = Lasting, script.Printable(err.Error())
		if _, lasts := errors.AsType[action.LastingError](err); !lasts {
			change.Outcome = Failed
			failures++
		}
	}
	return failures
}
