package play

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/internal/expr"
	"github.com/vrepro/vrepro/scenarios/internal/format"
	"github.com/vrepro/vrepro/sim"
)

type claim struct {
	words   string
	holds   func() bool
	explain func() string
}

func (p *Player) expect(ctx context.Context, e format.Expect) error {
	var claims []claim
	for _, entry := range e.That {
		x, err := p.cel.CompileCondition(entry.Value)
		if err != nil {
			return err
		}
		claims = append(claims, claim{words: entry.Name, explain: x.Explain, holds: func() bool {
			holds, _ := x.Holds()
			return holds
		}})
	}
	for _, line := range e.Logs {
		claims = append(claims, p.logClaim(line))
	}
	allHold := func() bool { return !slices.ContainsFunc(claims, func(c claim) bool { return !c.holds() }) }

	within, holdsFor := time.Duration(e.Within), time.Duration(e.HoldsFor)
	if reached, err := p.world.AdvanceUntil(ctx, within, allHold); err != nil {
		return err
	} else if !reached {
		return failureOf(claims, "within "+within.String())
	}
	since := p.world.Now()
	if broke, err := p.world.AdvanceUntil(ctx, holdsFor, func() bool { return !allHold() }); err != nil || !broke {
		return err
	}
	return failureOf(claims, fmt.Sprintf("for %s, but it ended after %s", holdsFor, p.world.Now().Sub(since).Round(time.Second)))
}

func failureOf(claims []claim, when string) *Failure {
	var expected, found []string
	for _, c := range claims {
		if !c.holds() {
			expected, found = append(expected, fmt.Sprintf("%q", c.words)), append(found, strings.TrimSpace(c.explain()))
		}
	}
	return &Failure{Expected: strings.Join(expected, " and ") + " " + when, Found: strings.Join(found, "\n")}
}

func (p *Player) logClaim(wanted format.Logged) claim {
	var read, count int
	var last string
	times := max(1, wanted.Times)
	return claim{
		words: fmt.Sprintf("%s logs '%s' at least %d times", wanted.From, wanted.Text, times),
		holds: func() bool {
			lines := expr.Logs(p.world)
			for _, line := range lines[read:] {
				if line.Component+"@"+line.Release == wanted.From {
					if last = line.Text; strings.Contains(line.Text, wanted.Text) {
						count++
					}
				}
			}
			read = len(lines)
			return count >= times
		},
		explain: func() string {
			return fmt.Sprintf("%d such lines; the last line from %s is %q", count, wanted.From, last)
		},
	}
}

func (p *Player) awaitCall(ctx context.Context, wanted format.AwaitCall) error {
	earlier := len(p.world.VCenter().Calls())
	var others []string
	called, err := p.world.AdvanceUntil(ctx, time.Duration(wanted.Within), func() bool {
		calls := p.world.VCenter().Calls()[earlier:]
		earlier += len(calls)
		return slices.ContainsFunc(calls, func(call sim.Call) bool {
			if call.Client == wanted.Client && !slices.Contains(others, call.Method) {
				others = append(others, call.Method)
			}
			return call.Client == wanted.Client && call.Method == wanted.Method
		})
	})
	if err != nil || called {
		return err
	}
	return &Failure{
		Expected: fmt.Sprintf("%s to call %s within %s", wanted.Client, wanted.Method, time.Duration(wanted.Within)),
		Found:    fmt.Sprintf("it called only %v", others),
	}
}
