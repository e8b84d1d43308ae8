package fix

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/vrepro/vrepro/tools/internal/action"
	"github.com/vrepro/vrepro/tools/internal/journal"
)

// ErrKilled stops a plan, if Site.BeforeStep returns it, as the death of its process would: nothing is put back.
var ErrKilled = errors.New("killed")

// Apply carries out the steps in order, and stops at the first that fails. It changes nothing unless the site would
// accept every write. After a failure it puts back any safeguard that it has turned off. To go on, resume from
// Backups, or else plan again.
func (p *Plan) Apply(ctx context.Context, site Site) error {
	env := p.env(site)
	defer env.Close(ctx)
	if err := p.prepare(ctx, env); err != nil {
		// An earlier run may have died with a safeguard off. Its object's UID keeps this from another site.
		return p.putBack(ctx, env, err, slices.IndexFunc(p.Steps, func(s Step) bool { return !s.Done }), false)
	}
	at, err := p.runSteps(ctx, site, env)
	if err == nil || errors.Is(err, ErrKilled) {
		return err
	}
	return p.putBack(ctx, env, err, at, true)
}

// putBack turns on the safeguards that are off when the plan stops at a step, which may have begun. It adds the
// outcome to the failure.
func (p *Plan) putBack(ctx context.Context, env *action.Env, failure error, at int, begun bool) error {
	// An interruption may be the very reason for stopping.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	for _, safeguard := range slices.Backward(action.Safeguards(p.actions())) {
		if off := safeguard.Off < at || safeguard.Off == at && begun; !off || at < 0 || at > safeguard.On {
			continue
		}
		err := safeguard.PutBack.Apply(ctx, env)
		if err == nil && safeguard.Off >= 0 {
			err = p.mark(safeguard.Off, false)
		}
		if step := p.Steps[safeguard.On]; err != nil {
			failure = fmt.Errorf("%w; a safeguard may still be off (%w). %s with: %s", failure, err, step.Description, step.Command)
		} else {
			failure = fmt.Errorf("%w; so as to leave no safeguard off, this was done: %s", failure, step.Description)
		}
	}
	return failure
}

// runSteps returns the position of the step at which it failed.
func (p *Plan) runSteps(ctx context.Context, site Site, env *action.Env) (int, error) {
	env.Resumed = p.Resumed
	for i, step := range p.Steps {
		if step.Done {
			continue
		}
		if site.BeforeStep != nil {
			if err := site.BeforeStep(i, step.Description); err != nil {
				return i, fmt.Errorf("stopped before step %d: %w", i+1, err)
			}
		}
		if err := step.actions.Apply(ctx, env); err != nil {
			return i, fmt.Errorf("step %d (%s): %w", i+1, step.Description, err)
		}
		if err := p.mark(i, true); err != nil {
			return i, fmt.Errorf("record step %d: %w", i+1, err)
		}
		env.Resumed = false
		if site.AfterStep != nil {
			site.AfterStep(i)
		}
	}
	return len(p.Steps), nil
}

func (p *Plan) actions() (steps []action.Sequence) {
	for _, step := range p.Steps {
		steps = append(steps, step.actions)
	}
	return steps
}

func (p *Plan) env(site Site) *action.Env {
	env := site.env()
	if p.run != nil {
		env.Record, env.Backup = p.run.Record, p.run.Write
	}
	return env
}

func (p *Plan) prepare(ctx context.Context, env *action.Env) error {
	for i, step := range p.Steps {
		if len(step.actions) == 0 {
			return fmt.Errorf("step %d was not made by NewPlan", i+1)
		}
		if step.Done {
			continue
		}
		if err := step.actions.Prepare(ctx, env); err != nil {
			return fmt.Errorf("nothing was changed, because step %d cannot run: %w", i+1, err)
		}
	}
	if p.run != nil {
		if err := checkSite(ctx, env, p.run); err != nil {
			return err
		}
	}
	for i, step := range p.Steps {
		if step.Done {
			continue
		}
		if err := step.actions.Prove(ctx, env); err != nil {
			return fmt.Errorf("nothing was changed, because step %d would fail: %w", i+1, err)
		}
	}
	return nil
}

func (p *Plan) mark(index int, done bool) error {
	if p.run == nil {
		return nil
	}
	p.run.Steps[index].Done, p.Steps[index].Done = done, done
	if done && index == len(p.Steps)-1 {
		p.run.State = journal.Finished
	}
	return p.run.Save()
}
