// Package fix repairs known incidents through the Kubernetes and vSphere APIs.
//
// NewPlan decides from evidence and changes nothing. A plan can be applied, or written as a runbook. Backups gives
// it a journal, from which it can be resumed and undone. No fix deletes a disk file.
package fix

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/evidence"
	"github.com/vrepro/vrepro/tools/internal/action"
	"github.com/vrepro/vrepro/tools/internal/diagnose"
	"github.com/vrepro/vrepro/tools/internal/journal"
	"github.com/vrepro/vrepro/tools/internal/script"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

const noOtherCluster = "No other cluster is changed or rolled."

// Plan is the repair of one incident in one cluster. Its text holds no control characters.
type Plan struct {
	// Fix is one of Names.
	Fix string `json:"fix"`
	// Cluster is the "namespace/name" of the cluster to repair.
	Cluster string `json:"cluster"`
	// Warnings are what the user should know before applying the plan.
	Warnings []string `json:"warnings"`
	// Steps end with one that verifies recovery.
	Steps []Step `json:"steps"`
	// Backup is the plan's backup folder, once it has one.
	Backup string `json:"backup,omitempty"`
	// Resumed means that the plan comes from an unfinished journal.
	Resumed bool `json:"resumed"`

	options Options
	// finding is what the plan answers. It is not kept in a journal.
	finding diagnose.Finding
	run     *journal.Run
}

// Step is one part of a Plan.
type Step struct {
	Description string `json:"description"`
	// Command is the equivalent kubectl or govc command, quoted for a POSIX shell. It takes its kubeconfig file
	// from MANAGEMENT_KUBECONFIG or WORKLOAD_KUBECONFIG.
	Command string `json:"command"`
	// Done means that the journal has the step as done. Apply skips it.
	Done bool `json:"done"`

	actions action.Sequence
}

// ChoiceError means that an option is missing or wrong. It names the choices.
type ChoiceError struct{ Message string }

func (e ChoiceError) Error() string { return e.Message }

func badChoice(format string, args ...any) error { return ChoiceError{fmt.Sprintf(format, args...)} }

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

// NewPlan plans the named fix. It refuses unless the incident's verdict is found, or the objects carry the
// annotation of an earlier run that stopped with changes still to make. It also refuses a plan that the evidence
// does not show to be safe.
func NewPlan(name string, e *evidence.Evidence, options Options) (*Plan, error) {
	for _, p := range planners() {
		if p.name != name {
			continue
		}
		site := (*snapshot.Sealed)(e).Open()
		plan, err := p.plan(site, options)
		if err == nil {
			err = action.Admit(site, plan.finding, plan.actions())
		}
		if err != nil {
			return nil, fmt.Errorf("cannot plan %s: %w", name, err)
		}
		plan.Fix, plan.options = name, options
		return plan, nil
	}
	return nil, badChoice("no fix is called %q: the fixes are %s", name, strings.Join(Names(), ", "))
}

// Same reports whether two plans make the same changes at the same risk. The objects that they wait for may differ.
func (p *Plan) Same(other *Plan) bool {
	sameStep := func(a, b Step) bool {
		first, firstErr := json.Marshal(a.actions.Changes())
		second, secondErr := json.Marshal(b.actions.Changes())
		return a.Description == b.Description && firstErr == nil && secondErr == nil && slices.Equal(first, second)
	}
	return p.Cluster == other.Cluster && slices.Equal(p.Warnings, other.Warnings) && slices.EqualFunc(p.Steps, other.Steps, sameStep)
}

func newPlan(finding diagnose.Finding) *Plan {
	return &Plan{Cluster: script.Printable(finding.Cluster), Warnings: []string{}, finding: finding}
}

func (p *Plan) add(a action.Action, format string, args ...any) {
	p.addAll(action.Sequence{a}, format, args...)
}

func (p *Plan) addAll(actions action.Sequence, format string, args ...any) {
	p.Steps = append(p.Steps, Step{Description: script.Printable(fmt.Sprintf(format, args...)), Command: actions.Command(), actions: actions})
}

func (p *Plan) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, script.Printable(fmt.Sprintf(format, args...)))
}

func (p *Plan) addRestart(m *snapshot.Kube, controller snapshot.Controller) error {
	deployments := m.DeploymentsOf(controller)
	if len(deployments) == 0 {
		return fmt.Errorf("the evidence has no Deployment %s to restart", controller)
	}
	for _, deployment := range deployments {
		p.add(action.Restart{Deployment: action.Of(deployment.Meta)}, "Restart %s", deployment)
	}
	return nil
}
