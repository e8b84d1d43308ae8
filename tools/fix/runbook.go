package fix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/action"
	"github.com/vrepro/vrepro/tools/internal/script"
)

// Runbook returns the plan as a POSIX shell script whose prose is comments: checks, impact, commands, verification
// and rollback. It needs kubectl, and govc if the fix works on vCenter.
func (p *Plan) Runbook() string { return p.document().Shell() }

// MarkdownRunbook returns the Runbook as a document.
func (p *Plan) MarkdownRunbook() string { return p.document().Markdown() }

func (p *Plan) document() script.Document {
	var checks []string
	var steps, impact []script.Block
	for i, step := range p.Steps {
		title := fmt.Sprintf("step %d/%d: %s", i+1, len(p.Steps), step.Description)
		block := script.Block{Code: []string{script.Join("say", title)}}
		for _, a := range step.actions {
			block.Code = append(block.Code, a.Script().Run...)
			for _, check := range a.Script().Checks {
				if !slices.Contains(checks, check) {
					checks = append(checks, check)
				}
			}
		}
		steps = append(steps, block)
	}
	for _, warning := range p.Warnings {
		impact = append(impact, script.Block{Prose: warning})
	}
	last := len(steps) - 1
	steps[last].Code = append(steps[last].Code, "say 'The repair is verified.'")
	work := []script.Section{
		{Title: "Checks", Blocks: []script.Block{{Prose: "These only read. They stop the runbook if the site no longer matches the evidence.", Code: checks}}},
		{Title: "Commands", Blocks: steps[:last]},
		{Title: "Verification", Blocks: steps[last:]},
	}
	return script.Document{
		Title: fmt.Sprintf("Runbook: fix %s in %s", p.Fix, p.clusterName()),
		Sections: slices.Concat(
			[]script.Section{{Title: "Impact", Blocks: impact}, setUp(work)}, work, []script.Section{{Title: "Rollback", Blocks: p.rollback()}}),
	}
}

func (p *Plan) clusterName() string {
	if p.Cluster == "" {
		return "the management cluster"
	}
	return "cluster " + p.Cluster
}

// setUp demands the variables, and defines the functions, that the sections use.
func setUp(sections []script.Section) script.Section {
	var code string
	for _, section := range sections {
		for _, block := range section.Blocks {
			code += strings.Join(block.Code, "\n") + "\n"
		}
	}
	functions := strings.Join(action.Functions(code), "\n\n")
	demands := script.Block{Code: []string{"set -eu"}, Prose: "Read it all, then run it with sh. VERIFY_SECONDS, if set, limits each wait. " +
		"If it stops after a change, the checks will not pass again: run the remaining commands by hand, or roll back."}
	for _, need := range []struct{ use, variable, meaning string }{
		{"$" + action.ManagementVariable, action.ManagementVariable, "the kubeconfig file of the management cluster or Supervisor"},
		{"$" + action.WorkloadVariable, action.WorkloadVariable, "the kubeconfig file of the workload cluster"},
		{"\ngovc ", "GOVC_URL", "the address of vCenter, and the other GOVC_ variables as govc needs them"},
	} {
		if strings.Contains(code+functions, need.use) {
			demands.Code = append(demands.Code, fmt.Sprintf(`: "${%s:?set it to %s}"`, need.variable, need.meaning))
		}
	}
	return script.Section{Title: "Set-up", Blocks: []script.Block{demands, {Code: []string{functions}}}}
}

func (p *Plan) rollback() []script.Block {
	blocks := []script.Block{{Prose: "This part does not run. Take back only the steps that ran, in this order. The incident may then return."}}
	for i, step := range slices.Backward(p.Steps) {
		for _, a := range step.actions {
			if s := a.Script(); len(s.Rollback) > 0 || s.Caveat != "" {
				blocks = append(blocks, script.Block{Prose: strings.TrimSpace(fmt.Sprintf("Step %d: %s", i+1, s.Caveat)), Code: s.Rollback, Inert: true})
			}
		}
	}
	return blocks
}
