// Package fix repairs known incidents through the Kubernetes and vSphere APIs.
//
// NewPlan decides from evidence and changes nothing. Each step of the plan can be applied, or run by hand as its
// command. No fix deletes a disk file.
package fix

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/vrepro/vrepro/tools/evidence"
	"github.com/vrepro/vrepro/tools/internal/action"
	"github.com/vrepro/vrepro/tools/internal/diagnose"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

const pollInterval = 10 * time.Second

// Plan is the repair of one incident in one cluster.
type Plan struct {
	// Cluster is the "namespace/name" of the cluster to repair.
	Cluster string `json:"cluster"`
	// Warnings are what the user should know before applying the plan.
	Warnings []string `json:"warnings"`
	// Steps end with one that verifies recovery.
	Steps []Step `json:"steps"`
}

// Step is one part of a Plan.
type Step struct {
	Description string `json:"description"`
	// Command is the equivalent kubectl or govc command, quoted for a POSIX shell.
	Command string `json:"command"`

	action action.Action
}

type planner struct {
	name string
	plan func(*snapshot.Snapshot, Options) (*Plan, error)
}

func planners() []planner {
	return []planner{
		{diagnose.VCenterDisconnectName, planRestartCAPV},
		{diagnose.ImageDeletionName, planRestoreImage},
		{diagnose.LabelReorderName, planKeepLabel},
		{diagnose.DualMountsName, planRemoveMounts},
		{diagnose.ShutdownNodeDetachName, planReleaseDisk},
	}
}

// Names lists the fixes. Each is named after its incident, as its detector is.
func Names() []string {
	var names []string
	for _, p := range planners() {
		names = append(names, p.name)
	}
	return names
}

// NewPlan plans the named fix. It refuses unless the incident's verdict is found, or an earlier run of the fix
// stopped with changes still to make.
func NewPlan(name string, e *evidence.Evidence, options Options) (*Plan, error) {
	for _, p := range planners() {
		if p.name != name {
			continue
		}
		plan, err := p.plan((*snapshot.Sealed)(e).Open(), options)
		if err != nil {
			return nil, fmt.Errorf("cannot plan %s: %w", name, err)
		}
		return plan, nil
	}
	return nil, fmt.Errorf("no fix is called %q: the fixes are %s", name, strings.Join(Names(), ", "))
}

// Apply carries out the steps in order, and stops at the first that fails. It changes nothing unless the site has
// all the access that the steps need. To go on after a failure, collect fresh evidence and plan again.
func (p *Plan) Apply(ctx context.Context, site Site) error {
	env := &action.Env{Access: site.Access, Now: site.Now, Wait: site.Wait, Backup: site.Backup}
	if env.Now == nil {
		env.Now = time.Now
	}
	if env.Wait == nil {
		env.Wait = poll
	}
	defer env.Close(ctx)
	for i, step := range p.Steps {
		if step.action == nil {
			return fmt.Errorf("step %d was not made by NewPlan", i+1)
		}
		if err := step.action.Prepare(ctx, env); err != nil {
			return fmt.Errorf("nothing was changed, because step %d cannot run: %w", i+1, err)
		}
	}
	for i, step := range p.Steps {
		if site.BeforeStep != nil {
			if err := site.BeforeStep(i, step.Description); err != nil {
				return fmt.Errorf("stopped before step %d: %w", i+1, err)
			}
		}
		if err := step.action.Apply(ctx, env); err != nil {
			return fmt.Errorf("step %d (%s): %w", i+1, step.Description, err)
		}
	}
	return nil
}

func poll(ctx context.Context, timeout time.Duration, ready func(context.Context) (bool, error)) (bool, error) {
	err := wait.PollUntilContextTimeout(ctx, pollInterval, timeout, true, ready)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return false, nil
	}
	return err == nil, err
}

func newPlan(cluster string) *Plan { return &Plan{Cluster: cluster, Warnings: []string{}} }

func (p *Plan) add(a action.Action, format string, args ...any) {
	p.Steps = append(p.Steps, Step{Description: fmt.Sprintf(format, args...), Command: a.Command(), action: a})
}

func (p *Plan) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

func (p *Plan) addRestart(m *snapshot.Kube, controller snapshot.Controller) error {
	deployments := m.DeploymentsOf(controller)
	if len(deployments) == 0 {
		return fmt.Errorf("the evidence has no Deployment %s to restart", controller)
	}
	for _, deployment := range deployments {
		p.add(action.Restart{Deployment: deployment.Ref}, "Restart %s", deployment)
	}
	return nil
}
