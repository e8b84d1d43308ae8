package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/scenarios"
)

func wasNotRun(result scenarios.Result) bool { return result.NotRun != "" }

func wasRun(result scenarios.Result) bool { return result.NotRun == "" }

func (f *runFlags) applies(j job) bool { return j.scenario.WhyNotRun(j.arm.Name, f.reals) == "" }

// playable is applies, and also asks whether the arm suits the backend.
func (f *runFlags) playable(j job) bool {
	return f.applies(j) && f.backend.CheckArm(j.scenario, j.arm.Name, f.reals) == nil
}

// checkBackend refuses real programs that no arm could give to the backend, before a cluster is made or touched.
func (f *runFlags) checkBackend(jobs []job) (refusal error) {
	if err := f.backend.Check(f.parallel); err != nil || len(f.reals) == 0 {
		return err
	}
	for _, j := range jobs {
		err := f.backend.CheckArm(j.scenario, j.arm.Name, f.reals)
		if err == nil {
			return nil
		}
		refusal = cmp.Or(refusal, err)
	}
	return refusal
}

// checkCoverage keeps a run from passing when the real programs or the host cluster were spared what was asked for.
func (f *runFlags) checkCoverage(jobs []job, runs []scenarios.Result) error {
	var left []string
	flag := "--real"
	if f.backend.Hosted() {
		flag = "this --backend"
	}
	for _, j := range jobs {
		if !f.playable(j) {
			left = append(left, j.scenario.Name+"/"+j.arm.Name)
		}
	}
	switch {
	case len(left) > 0 && len(f.arms) > 0:
		return fmt.Errorf("--arm asks for what cannot be run with %s: %s", flag, strings.Join(left, ", "))
	case len(left) > 0 && len(left) == len(jobs), len(runs) == len(jobs) && !slices.ContainsFunc(runs, wasRun):
		return fmt.Errorf("no arm can be run with %s, so nothing was tested", flag)
	}
	return nil
}

// printNotRun returns the other results.
func printNotRun(w io.Writer, runs []scenarios.Result) []scenarios.Result {
	if slices.ContainsFunc(runs, wasNotRun) {
		fmt.Fprintln(w, "\nNot run")
	}
	for _, r := range runs {
		if wasNotRun(r) {
			fmt.Fprintf(w, "  %s/%s: %s\n", r.Scenario, r.Arm, r.NotRun)
		}
	}
	for _, r := range runs {
		if len(r.Unchecked) > 0 {
			fmt.Fprintf(w, "\nNot checked in %s/%s, because a real build has its own wording\n  %s\n", r.Scenario, r.Arm, strings.Join(r.Unchecked, "\n  "))
		}
	}
	return slices.DeleteFunc(slices.Clone(runs), wasNotRun)
}
