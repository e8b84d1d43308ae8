package steps

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/internal/config"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/suggest"
	"github.com/vrepro/vrepro/scenarios/internal/expr"
)

func timeSteps() Family {
	return Family{"Time and expectations", []Kind{{"advance", Advance{}}, {"expect", Expect{}}, {"awaitCall", AwaitCall{}}, {"remember", Remember{}}, {"print", Print("")}}}
}

// Advance moves the clock.
//
//	advance: 2h
type Advance struct{ Duration }

func (Advance) check(c *Checker) { c.cannotFail() }

func (a Advance) run(ctx context.Context, r *Runner) error {
	defer r.skipCalls()
	return r.world.Advance(ctx, time.Duration(a.Duration))
}

// Expect moves the clock until all its claims hold at once, and fails the arm if they do not.
//
//	expect:
//	  within: 15m
//	  holdsFor: 2h
//	  that:
//	    a Machine stays Deleting: machines.exists(m, m.deleting())
//	  logs:
//	  - {from: capi@v1.3.0, text: Waiting for node volumes to be detached, times: 3}
type Expect struct {
	// Within is how long they may take to hold. The default is no time at all.
	Within Duration `yaml:"within,omitempty"`
	// HoldsFor is how long they must then go on holding.
	HoldsFor Duration `yaml:"holdsFor,omitempty"`
	// That maps each claim, in words, to its CEL condition.
	That config.Map[string] `yaml:"that,omitempty"`
	// MayBeEmpty names the claims whose lists are meant to be empty, or whose keys and conditions are meant never to appear.
	MayBeEmpty []string `yaml:"mayBeEmpty,omitempty"`
	// Logs are lines that components must have printed since the arm began.
	Logs []Logged `yaml:"logs,omitempty"`
}

// Logged is an expected log line.
type Logged struct {
	// From is the component and the release that prints the line, as in capv@v1.5.3.
	From string `yaml:"from"`
	// Text is a part of the line.
	Text string `yaml:"text"`
	// Times is the least number of such lines. The default is 1.
	Times int `yaml:"times,omitempty"`
}

func (e Expect) check(c *Checker) {
	c.cannotFail()
	c.require("", len(e.That)+len(e.Logs) > 0, `expect needs "that" or "logs"`)
	var claims []string
	for _, claim := range e.That {
		claims = append(claims, claim.Name)
		if x := c.condition("that."+claim.Name, claim.Value); x != nil && !slices.Contains(e.MayBeEmpty, claim.Name) {
			if err := x.CheckLists(c.scope); err != nil {
				c.check("that."+claim.Name, fmt.Errorf("this claim is about a list that is always empty: %w", err))
			}
		}
	}
	for i, name := range e.MayBeEmpty {
		c.check(fmt.Sprintf("mayBeEmpty[%d]", i), suggest.Check("claim", name, claims))
	}
	for i, line := range e.Logs {
		field := fmt.Sprintf("logs[%d]", i)
		c.require(field, line.Text != "" && line.Times >= 0, `a log line needs some "text", and "times" cannot be negative`)
		component, release, ok := strings.Cut(line.From, "@")
		if c.require(field+".from", ok, "name the release that prints the line too, as in "+line.From+"@RELEASE") {
			c.check(field+".from", sim.CheckRelease(c.World, component, release))
		}
	}
}

func (e Expect) run(ctx context.Context, r *Runner) error {
	defer r.skipCalls()
	var claims []claim
	for _, entry := range e.That {
		x, err := r.cel.CompileClaim(entry.Value)
		if err != nil {
			return err
		}
		if !slices.Contains(e.MayBeEmpty, entry.Name) {
			r.claims = append(r.claims, heldClaim{Claim: x, words: entry.Name, step: r.step})
		}
		claims = append(claims, claim{words: entry.Name, explain: x.Explain, holds: func() bool {
			holds, _ := x.Holds()
			return holds
		}})
	}
	for _, line := range e.Logs {
		if !r.waives(line) {
			claims = append(claims, r.logClaim(line))
		}
	}
	allHold := func() bool { return !slices.ContainsFunc(claims, func(c claim) bool { return !c.holds() }) }

	within, holdsFor := time.Duration(e.Within), time.Duration(e.HoldsFor)
	if reached, err := r.world.Await(ctx, within, func() bool { return allHold() || r.crashed() }); err != nil {
		return err
	} else if !reached {
		return failureOf(claims, "within "+within.String())
	}
	since := r.world.Now()
	if broke, err := r.world.AdvanceUntil(ctx, holdsFor, func() bool { return !allHold() || r.crashed() }); err != nil || !broke {
		return err
	}
	return failureOf(claims, fmt.Sprintf("for %s, but it ended after %s", holdsFor, r.world.Now().Sub(since).Round(time.Second)))
}

type claim struct {
	words   string
	holds   func() bool
	explain func() string
}

// heldClaim is one that must turn out to have been about something.
type heldClaim struct {
	*expr.Claim
	words string
	step  Step
}

// checkClaims fails the first claim that would have held whatever happened.
func (r *Runner) checkClaims() error {
	for _, c := range r.claims {
		if why := c.WhyVacuous(); why != "" {
			return &Failure{
				Step: &c.step, AtEnd: true, Expected: fmt.Sprintf("%q to be about something", c.words),
				Found: why + "\nIf that is meant, list the claim under \"mayBeEmpty\".",
			}
		}
	}
	return nil
}

func failureOf(claims []claim, when string) *Failure {
	var expected, found []string
	for _, c := range claims {
		if !c.holds() {
			expected, found = append(expected, fmt.Sprintf("%q", c.words)), append(found, strings.TrimSpace(c.explain()))
		}
	}
	for i := 0; len(found) > 1 && i < len(found); i++ {
		found[i] = expected[i] + ":\n  " + strings.ReplaceAll(found[i], "\n", "\n  ")
	}
	return &Failure{Expected: strings.Join(expected, " and ") + " " + when, Found: strings.Join(found, "\n")}
}

func (r *Runner) logClaim(wanted Logged) claim {
	var read, count int
	var others []string
	times := max(1, wanted.Times)
	// A real program repeats itself by the wall clock.
	if slices.ContainsFunc(r.world.RealReports(), func(report sim.RealReport) bool { return report.Component+"@"+report.Release == wanted.From }) {
		times = 1
	}
	return claim{
		words: fmt.Sprintf("%s logs '%s' at least %d times", wanted.From, wanted.Text, times),
		holds: func() bool {
			lines := expr.Logs(r.world)
			for _, line := range lines[read:] {
				switch {
				case line.Component+"@"+line.Release != wanted.From:
				case strings.Contains(line.Text, wanted.Text):
					count++
				default:
					others = append(others, line.Text)
				}
			}
			read = len(lines)
			return count >= times
		},
		explain: func() string {
			text := fmt.Sprintf("%d such lines, and %d others from %s", count, len(others), wanted.From)
			if nearest := expr.NearestLine(others, wanted.Text); nearest != "" && count == 0 {
				text += fmt.Sprintf("; the nearest is %q", nearest)
			}
			return text
		},
	}
}

// AwaitCall moves the clock until the next matching call has reached vCenter.
//
//	awaitCall: {client: vm-operator, method: RetrievePropertiesEx, within: 11m}
type AwaitCall struct {
	// Client is the calling component.
	Client string `yaml:"client"`
	// Method is the vSphere method, such as CurrentTime, or several with | between them.
	Method string `yaml:"method"`
	// Within is how long it may take.
	Within Duration `yaml:"within"`
	// OrSkip says why the arm does not apply to a real program that never makes the call.
	OrSkip string `yaml:"orSkip,omitempty"`
}

func (a AwaitCall) check(c *Checker) {
	c.cannotFail()
	c.component("client", a.Client)
}

func (a AwaitCall) run(ctx context.Context, r *Runner) error {
	await := r.world.Await
	down, met := r.outage(a.Client)
	if down && !met {
		// A jump of the clock would wake it, and another call would meet the fault first.
		await = r.world.AwaitUndisturbed
	}
	next, methods := &r.gate.callsFrom, strings.Split(a.Method, "|")
	if !r.isReal(a.Client) {
		*next = len(r.world.VCenter().Calls())
	}
	var seen []string
	var found bool
	called := func() bool {
		for calls := r.world.VCenter().Calls(); !found && *next < len(calls); *next++ {
			// A call that succeeded was on its way before the outage.
			if call := calls[*next]; call.Client == a.Client && (!down || call.Outcome != "ok") {
				if found = slices.Contains(methods, call.Method); !slices.Contains(seen, call.Method) {
					seen = append(seen, call.Method)
				}
			}
		}
		return found
	}
	if _, err := await(ctx, time.Duration(a.Within), func() bool { return called() || r.crashed() }); err != nil || called() {
		return err
	}
	failure := &Failure{
		Expected: fmt.Sprintf("%s to call %s within %s", a.Client, strings.Join(methods, " or "), time.Duration(a.Within)),
		Found:    fmt.Sprintf("it called only %v", seen),
	}
	if r.isReal(a.Client) && a.OrSkip != "" {
		return Skipped(fmt.Sprintf("%s: the real %s did not call %s within %s", a.OrSkip, a.Client, a.Method, time.Duration(a.Within)))
	}
	if r.isReal(a.Client) {
		return fmt.Errorf("%w: the trigger's order was not observed on its link: %w", ErrNotTested, failure)
	}
	return failure
}

// Remember keeps the values of CEL expressions. Each is a variable in later expressions, and $(name) puts it into a
// later step, which is how a step gets at a generated name. Inside an object or a patch, a value that is only $(name)
// keeps its type. Durations, counts and choices from a fixed list cannot be remembered values.
//
//	remember: {victim: "machines[0].name()"}
//	delete: {resource: machines, name: $(victim)}
type Remember struct{ config.Map[string] }

func (m Remember) declareNames(c *Checker) {
	for _, variable := range m.Map {
		if c.check(variable.Name, expr.CheckName(variable.Name)) && !slices.Contains(c.Remembered, variable.Name) {
			c.Remembered = append(c.Remembered, variable.Name)
		}
	}
}

func (m Remember) declare(c *Checker) {
	for _, variable := range m.Map {
		if x, err := c.cel.Compile(variable.Value); err == nil {
			x.DeclareAs(c.scope, variable.Name)
		}
	}
}

func (m Remember) check(c *Checker) {
	c.cannotFail()
	for _, variable := range m.Map {
		if x, err := c.cel.Compile(variable.Value); c.check(variable.Name, err) {
			c.check(variable.Name, x.CheckNames(c.scope))
		}
	}
}

func (m Remember) run(_ context.Context, r *Runner) error {
	for _, variable := range m.Map {
		x, err := r.cel.Compile(variable.Value)
		if err != nil {
			return err
		}
		if err := x.RememberAs(variable.Name); err != nil {
			return &Failure{Expected: variable.Name + " to have a value: " + variable.Value, Found: x.Explain()}
		}
	}
	return nil
}
