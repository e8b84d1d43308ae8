package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/vrepro/vrepro/internal/sim/real"
)

type (
	// Real is a program that runs in place of a component's fake.
	Real = real.Program
	// RealReport is what one has done in one cluster.
	RealReport = real.Report
)

// RealReports returns one for each process that has taken over.
func (w *World) RealReports() []RealReport {
	reports, clusters := w.reals.Reports(), map[string]int{}
	for _, report := range reports {
		clusters[report.Component]++
	}
	for i, report := range reports {
		reports[i].Partial = clusters[report.Component] < len(w.programs.named(report.Component))
	}
	return reports
}

// QuitReal ends each real process with SIGQUIT, at which a Go program adds its goroutines to its log. The world
// can then only be read and closed.
func (w *World) QuitReal() { w.reals.Quit() }

// TakeOver stops a component's fake for good, and runs a real program in its pods, as the release if one is given.
func (w *World) TakeOver(ctx context.Context, program Real, release string) error {
	if err := w.Advance(ctx, 0); err != nil {
		return err
	}
	if err := w.takeOver(ctx, program, cmp.Or(release, w.Release(program.Component))); err != nil {
		w.failure = cmp.Or(w.failure, fmt.Errorf("starting the real %s: %w", program.Component, err))
	} else {
		w.failure = w.reals.AwaitReady(ctx, program)
	}
	return w.failure
}

func (w *World) takeOver(ctx context.Context, r Real, release string) error {
	if reason := WhyNotHosted(r, w.shape.Flavour); reason != "" && w.bed.Hosted() {
		return errors.New(reason)
	}
	if !r.RunsIn(w.shape.Flavour) {
		return fmt.Errorf("a %s world does not run it", w.shape.Flavour)
	}
	if reason := r.WhyUnfit(w.shape); reason != "" {
		return errors.New(reason)
	}
	provisioned := []Real{r}
	if err := errors.Join(CheckRelease(w.shape, r.Component, release), real.Provision(ctx, provisioned, io.Discard)); err != nil {
		return err
	}
	if err := w.reals.Prepare(ctx, r); err != nil {
		return err
	}
	for _, p := range w.programs.named(r.Component) {
		if r.In == "" || (r.In == Management) == (p.cluster == w.bed.Management) {
			if err := w.replaceFake(ctx, p, provisioned[0], release); err != nil {
				return err
			}
		}
	}
	return w.SetRelease(ctx, r.Component, release)
}

func (w *World) replaceFake(ctx context.Context, p *program, r Real, release string) (err error) {
	pod := p.pod
	p.stop()
	if p.Start, err = w.reals.Install(ctx, r, release, p.Component, p.cluster); err != nil || pod == "" && !p.Static {
		return err
	}
	return w.programs.run(p, pod, w.Release(p.Name))
}

// Await is AdvanceUntil for something that is expected to happen. Real processes on the wall clock are allowed their
// Patience after the limit.
func (w *World) Await(ctx context.Context, limit time.Duration, done func() bool) (bool, error) {
	return w.unlessFailed(func() (bool, error) { return w.reals.Await(ctx, limit, done) })
}

// AwaitUndisturbed is Await for something that a real process does on a timer of its own.
func (w *World) AwaitUndisturbed(ctx context.Context, limit time.Duration, done func() bool) (bool, error) {
	return w.unlessFailed(func() (bool, error) { return w.reals.AwaitUndisturbed(ctx, limit, done) })
}
