package action

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/diagnose"
	"github.com/vrepro/vrepro/tools/internal/live"
	"github.com/vrepro/vrepro/tools/internal/redact"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// write is an action that changes the site.
type write interface {
	Action
	// subjects are what it changes, as a finding names them.
	subjects() []string
	// prove fails unless the site would accept the change. It changes nothing.
	prove(ctx context.Context, env *Env) error
}

// destructive is a write that takes something away, or can disturb what runs. Its reason is checked on the
// evidence when it is planned, and on the site just before it is made. Its Script has the same check as Guards.
type destructive interface {
	write
	needs() needs
	// reason fails unless the site calls for the change, and the change is safe. All that it needs was collected.
	reason(site *snapshot.Snapshot) error
}

// needs is the evidence for a reason.
type needs struct {
	target Target
	kinds  []snapshot.Kind
	vms    bool
	// helpful kinds are read too, and so are the Nodes of every cluster if allNodes is set. They may be missing.
	helpful  []snapshot.Kind
	allNodes bool
}

// enabling is a write on whose result the reason of a later one depends.
type enabling interface {
	// foresee makes the change in a copy of the evidence, whose lists it must not alter in place.
	foresee(site *snapshot.Snapshot)
}

// Admit fails unless the steps are a safe answer to the finding, on this evidence.
func Admit(evidence *snapshot.Snapshot, finding diagnose.Finding, steps []Sequence) error {
	if len(finding.Unseen) > 0 {
		return lacking(finding.Unseen...)
	}
	site, named, written := *evidence, slices.Concat(finding.Objects, finding.Repairable), false
	for _, a := range slices.Concat(steps...) {
		switch a.(type) {
		case goal, Backup:
			continue
		case RenameItem, ImportItem:
			// vCenter cannot be asked about a library's permissions. Refusing a first write changes nothing either.
			if written {
				return errors.New("a change to a content library must be a plan's first")
			}
		}
		w, ok := a.(write)
		if !ok {
			return fmt.Errorf("%T cannot prove that it is allowed", a)
		}
		if err := admit(&site, named, w); err != nil {
			return err
		}
		written = true
	}
	return nil
}

func admit(site *snapshot.Snapshot, named []string, w write) error {
	for _, subject := range w.subjects() {
		if !slices.Contains(named, subject) {
			return fmt.Errorf("it would change %s, which the finding does not name", subject)
		}
	}
	if err := refuseRedacted(w); err != nil {
		return err
	}
	if d, ok := w.(destructive); ok {
		if err := justify(site, d); err != nil {
			return err
		}
	}
	if e, ok := w.(enabling); ok {
		e.foresee(site)
	}
	return nil
}

// refuseRedacted looks at the stored form, which has all that the action writes or compares.
func refuseRedacted(w write) error {
	if strings.Contains(compact(w), redact.Mark) {
		return fmt.Errorf("the change to %s rests on a value that is redacted in the evidence", strings.Join(w.subjects(), " and "))
	}
	return nil
}

// justify never lets a reason take what was not collected to be absent.
func justify(site *snapshot.Snapshot, d destructive) error {
	n := d.needs()
	kube := n.target.in(site)
	var gaps []diagnose.Gap
	for _, kind := range n.kinds {
		if state := kube.Listed(kind); !state.Collected {
			gaps = append(gaps, diagnose.KindGap(kube, kind, state.Problem))
		}
	}
	if n.vms && !site.VCenter.VMs.Collected {
		gaps = append(gaps, diagnose.VCenterGap("vCenter's virtual machines", site.VCenter.VMs.Problem))
	}
	if len(gaps) > 0 {
		return lacking(gaps...)
	}
	return d.reason(site)
}

func lacking(gaps ...diagnose.Gap) error {
	var parts []string
	for _, gap := range gaps {
		parts = append(parts, gap.What)
	}
	return fmt.Errorf("it cannot be shown to be safe without %s. To get all the evidence: %s", strings.Join(slices.Compact(parts), ", "), diagnose.Collect(gaps))
}

// Prove fails unless the site would accept every write of the sequence, which must have been prepared.
func (s Sequence) Prove(ctx context.Context, env *Env) error {
	rehearsal := *env
	rehearsal.dryRun, rehearsal.Record = true, func(string, Action) error { return nil }
	for _, a := range s {
		if w, ok := a.(write); ok {
			if err := errors.Join(refuseRedacted(w), w.prove(ctx, &rehearsal)); err != nil {
				return err
			}
		}
	}
	return nil
}

// justify reads the site afresh, and returns what it saw. An action calls it once it knows that it has a change to make.
func (e *Env) justify(ctx context.Context, d destructive) (*snapshot.Snapshot, error) {
	if e.dryRun || e.Undoing {
		return nil, nil
	}
	site, err := e.read(ctx, d.needs())
	if err != nil {
		return nil, err
	}
	return site, justify(site, d)
}

// read records a list that fails as not collected.
func (e *Env) read(ctx context.Context, n needs) (*snapshot.Snapshot, error) {
	client, err := e.kube(ctx, n.target)
	if err != nil {
		return nil, err
	}
	kinds := slices.Concat(n.kinds, n.helpful)
	site := &snapshot.Snapshot{Now: e.Now()}
	if n.allNodes {
		kinds = append(kinds, snapshot.KindNode)
		for _, workload := range e.Access.Workloads {
			if other, err := live.DialKube(ctx, workload.Config); err == nil {
				view, _ := other.Read(ctx, snapshot.KindNode)
				view.Name, site.Workloads = workload.Cluster, append(site.Workloads, view)
			}
		}
	}
	view, _ := client.Read(ctx, kinds...)
	if n.target.Workload == "" {
		site.Management = *view
		site.Management.Name = "management"
	} else {
		view.Name, site.Workloads = n.target.Workload, []*snapshot.Kube{view}
	}
	if n.vms {
		site.VCenter.VMs = e.vCenter.ReadVMs(ctx)
	}
	return site, ctx.Err()
}

// review asks the cluster whether the user may change the object, where there is nothing to try a dry run with.
func (e *Env) review(ctx context.Context, target Target, verb string, object Object) error {
	client, err := e.kube(ctx, target)
	if err != nil {
		return err
	}
	return client.Review(ctx, verb, object.ref())
}
