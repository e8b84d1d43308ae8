package fix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/evidence"
	"github.com/vrepro/vrepro/tools/internal/action"
	"github.com/vrepro/vrepro/tools/internal/journal"
)

// Backups is where the runs of fixes on a site keep their journals and what they changed, in one folder each.
type Backups struct {
	Site Site
	// Dir holds the folders. The default is in the user's state directory, and named after the API server.
	Dir string
	// Flags are kept in each new journal, to say how the site was reached. They must hold no credentials.
	Flags map[string][]string
}

// home is the cluster under which a site's runs are filed, and its address.
func home(access evidence.Access) (action.Target, string) {
	if access.Management != nil {
		return action.Target{}, action.Address(access.Management.Host)
	}
	for _, workload := range access.Workloads {
		if workload.Config != nil {
			server := action.Address(workload.Config.Host)
			return action.Target{Workload: cmp.Or(workload.Cluster, "workload"), Server: server}, server
		}
	}
	return action.Target{}, ""
}

func (b Backups) root() (string, error) {
	if b.Dir != "" {
		return filepath.Abs(b.Dir)
	}
	_, server := home(b.Site.Access)
	return journal.DefaultRoot(server)
}

// Lock excludes this user's other runs of the fix on the site, until unlock is called or the process ends.
// Hold it from before Unfinished until after Apply.
func (b Backups) Lock(name string) (unlock func(), err error) {
	root, err := b.root()
	if err != nil {
		return nil, err
	}
	unlockRoot, err := journal.Lock(root, name)
	if err != nil {
		return nil, err
	}
	// The default folder is where runs with different Dirs meet. A user who names a Dir may have no such folder.
	common, err := Backups{Site: b.Site}.root()
	if err != nil || common == root {
		return unlockRoot, nil
	}
	switch unlockCommon, err := journal.Lock(common, name); {
	case errors.Is(err, journal.ErrBusy):
		unlockRoot()
		return nil, err
	case err == nil:
		return func() { unlockCommon(); unlockRoot() }, nil
	}
	return unlockRoot, nil
}

// Begin gives a new plan its backup folder. It changes nothing on the site.
func (b Backups) Begin(ctx context.Context, p *Plan) error {
	root, err := b.root()
	if err != nil {
		return err
	}
	env := b.Site.env()
	defer env.Close(ctx)
	env.Backup = func(string, []byte) error { return nil }
	if err := p.prepare(ctx, env); err != nil {
		return err
	}
	j := journal.Journal{Fix: p.Fix, Cluster: p.Cluster, State: journal.Unfinished, Choices: p.choices, Flags: b.Flags, Warnings: p.Warnings}
	for _, step := range p.Steps {
		j.Steps = append(j.Steps, journal.Step{Description: step.Description, Command: step.Command, Actions: step.actions})
	}
	if j.Identities, err = env.Identities(ctx); err != nil {
		return err
	}
	target, _ := home(b.Site.Access)
	if j.Site, err = env.Identity(ctx, target); err != nil {
		return err
	}
	run, err := journal.Create(root, j)
	if err != nil {
		return fmt.Errorf("nothing was changed, because the backup cannot be written: %w", err)
	}
	p.run, p.Backup = run, run.Dir
	return nil
}

// Unfinished returns the plan of an earlier run of the fix that stopped, or nil if there is none. It passes over
// the journals of other sites.
func (b Backups) Unfinished(ctx context.Context, name string, options Options) (*Plan, error) {
	runs, err := b.unfinishedRuns(ctx, name)
	if err != nil {
		return nil, err
	}
	runs = slices.DeleteFunc(runs, func(run *journal.Run) bool { return options.Cluster != "" && run.Cluster != options.Cluster })
	if len(runs) == 0 {
		return nil, nil
	}
	var clusters []string
	for _, run := range runs {
		clusters = append(clusters, run.Cluster)
	}
	if slices.Sort(clusters); len(slices.Compact(slices.Clone(clusters))) > 1 {
		return nil, badChoice("the fix is unfinished in several clusters: give --cluster with one of %s", strings.Join(clusters, ", "))
	}
	run, choices := runs[0], options.Choices
	for _, flag := range slices.Sorted(maps.Keys(choices)) {
		if choices[flag] != run.Choices[flag] {
			return nil, badChoice("the unfinished run in %s was not started with the choice %s=%s: leave that out to resume it, or end it with --undo", run.Dir, flag, choices[flag])
		}
	}
	return resume(run), nil
}

func (b Backups) unfinishedRuns(ctx context.Context, name string) ([]*journal.Run, error) {
	root, err := b.root()
	if err != nil {
		return nil, err
	}
	dirs, err := journal.List(root, name+"-")
	if err != nil {
		return nil, err
	}
	if journal.IsRun(root) {
		dirs = append(dirs, root)
	}
	var runs []*journal.Run
	for _, dir := range dirs {
		run, err := journal.Open(dir)
		if err != nil {
			return nil, fmt.Errorf("cannot tell whether an earlier run is unfinished: %w", err)
		}
		if run.Fix == name && run.State == journal.Unfinished {
			runs = append(runs, run)
		}
	}
	if len(runs) == 0 {
		return nil, nil
	}
	target, _ := home(b.Site.Access)
	site, err := b.Site.env().Identity(ctx, target)
	return slices.DeleteFunc(runs, func(run *journal.Run) bool { return run.Site != site }), err
}

func resume(run *journal.Run) *Plan {
	p := newPlan(run.Fix, run.Cluster)
	p.Backup, p.Resumed, p.run = run.Dir, true, run
	for _, warning := range run.Warnings {
		p.warn(warning)
	}
	for i, step := range run.Steps {
		p.Steps = append(p.Steps, newStep(step.Description, step.Command, step.Actions))
		p.Steps[i].Done = step.Done
	}
	return p
}

// checkSite compares each part of the site that env is connected to with the one that the run began on.
func checkSite(ctx context.Context, env *action.Env, run *journal.Run) error {
	identities, err := env.Identities(ctx)
	if err != nil {
		return err
	}
	for _, part := range slices.Sorted(maps.Keys(identities)) {
		// A journal of version 1 does not know a workload cluster that is only read.
		if began, known := run.Identities[part]; known && identities[part] != began {
			return fmt.Errorf("nothing was changed, because %s belongs to another site: %s had ID %s there, and has %s here",
				run.Dir, part, run.Identities[part], identities[part])
		}
	}
	return nil
}
