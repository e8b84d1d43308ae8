package action

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/vrepro/vrepro/tools/internal/diagnose"
	"github.com/vrepro/vrepro/tools/internal/redact"
	"github.com/vrepro/vrepro/tools/internal/script"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// MountsPath leads to a KubeadmControlPlane's mounts.
func MountsPath() Path { return Path{"spec", "kubeadmConfigSpec", "mounts"} }

// RemoveMounts takes entries out of a control plane's mounts. It never repeats the others, whose options may hold
// a password, or be redacted.
type RemoveMounts struct {
	Target
	ControlPlane Object `json:"controlPlane"`
	// Points are the entries' mount points.
	Points []string `json:"points"`
	// Seen are all the mounts when the plan was made.
	Seen [][]string `json:"-"`
	// DeclaredBy is the Cluster, if its variables showed that machineadm sets the points up.
	DeclaredBy *Object `json:"-"`
}

func (r RemoveMounts) removes(entry []string) bool {
	return slices.Contains(r.Points, snapshot.MountPoint(entry))
}

// Kept returns the mounts that stay.
func (r RemoveMounts) Kept(mounts [][]string) [][]string {
	return slices.DeleteFunc(slices.Clone(mounts), r.removes)
}

func (r RemoveMounts) subjects() []string { return []string{r.ControlPlane.String()} }

func (r RemoveMounts) prove(ctx context.Context, env *Env) error { return r.Apply(ctx, env) }

func (r RemoveMounts) needs() needs {
	return needs{target: r.Target, kinds: []snapshot.Kind{snapshot.KindControlPlane}, helpful: []snapshot.Kind{snapshot.KindCluster}}
}

// reason keeps a node from being left with nothing that mounts a volume, which may be etcd's.
func (r RemoveMounts) reason(site *snapshot.Snapshot) error {
	m := r.in(site)
	plane, _ := m.ControlPlanes.Get(r.ControlPlane.Namespace, r.ControlPlane.Name)
	if !plane.RunsMachineadm {
		return fmt.Errorf("%s no longer runs machineadm, so it needs its mounts", r.ControlPlane)
	}
	if _, seen := clusterOf(m, plane); !seen {
		return lacking(diagnose.KindGap(m, snapshot.KindCluster, m.Clusters.Problem))
	}
	double, doubt := diagnose.DoubleMounts(m, plane)
	if doubt != "" {
		return fmt.Errorf("it is not known which of %s machineadm mounts too: %s", strings.Join(double, ", "), doubt)
	}
	for _, entry := range plane.Mounts {
		if point := snapshot.MountPoint(entry); r.removes(entry) && !slices.Contains(double, point) {
			return fmt.Errorf("machineadm does not mount %s, so %s needs that entry", point, r.ControlPlane)
		}
	}
	return nil
}

func clusterOf(m *snapshot.Kube, plane snapshot.ControlPlane) (snapshot.Cluster, bool) {
	return m.Clusters.Find(func(cluster snapshot.Cluster) bool { return cluster.Key() == plane.ClusterKey() })
}

func (r RemoveMounts) foresee(site *snapshot.Snapshot) {
	planes := &site.Management.ControlPlanes.Items
	*planes = slices.Clone(*planes)
	for i, plane := range *planes {
		if Of(plane.Meta) == r.ControlPlane {
			(*planes)[i].Mounts = r.Kept(plane.Mounts)
		}
	}
}

// Apply implements Action.
func (r RemoveMounts) Apply(ctx context.Context, env *Env) error {
	return env.update(ctx, r.Target, r.ControlPlane, func(object *unstructured.Unstructured) error {
		var mounts [][]string
		if err := json.Unmarshal([]byte(compact(MountsPath().in(object.Object))), &mounts); err != nil {
			return err
		}
		change := Change{Path: MountsPath(), From: mounts}
		if kept := r.Kept(mounts); len(kept) > 0 {
			change.To = kept
		}
		return Edit{Target: r.Target, Object: r.ControlPlane, Changes: []Change{change}}.make(ctx, env, object, r)
	})
}

// Command implements Action. It removes the last entry first, so that the others keep their positions.
func (r RemoveMounts) Command() string {
	var operations []operation
	for i, entry := range slices.Backward(r.Seen) {
		if at := append(MountsPath(), strconv.Itoa(i)).pointer(); r.removes(entry) {
			operations = append(operations, operation{"test", at + "/1", entry[1]}, operation{"remove", at, nil})
		}
	}
	// The API refuses an empty list.
	if all := MountsPath().pointer(); len(r.Kept(r.Seen)) == 0 {
		operations = append(operations, operation{"test", all, []string{}}, operation{"remove", all, nil})
	}
	return r.patch(operations)
}

func (r RemoveMounts) patch(operations []operation) string {
	return r.kubectlOn("patch", r.ControlPlane, "--type=json", "-p", compact(operations))
}

// Script implements Action.
func (r RemoveMounts) Script() Script {
	mention := func(object Object, path, text string) string {
		return script.Join("expect_output", script.Printable(fmt.Sprintf("%s no longer has %s", object, text)), "mentions", text) +
			" \\\n  " + r.kubectlOn("get", object, "-o", "jsonpath={"+path+"}")
	}
	s := Script{Run: []string{r.Command()}, Guards: []string{mention(r.ControlPlane, ".spec.kubeadmConfigSpec.preKubeadmCommands", "machineadm")}}
	var undo []operation
	if len(r.Kept(r.Seen)) == 0 {
		undo = []operation{{"add", MountsPath().pointer(), []string{}}}
	}
	s.Checks = r.expectSame(r.ControlPlane)
	for i, entry := range r.Seen {
		if !r.removes(entry) {
			continue
		}
		s.Checks = append(s.Checks, r.expectField(r.ControlPlane, append(MountsPath(), strconv.Itoa(i), "1"), entry[1]))
		undo = append(undo, operation{"add", append(MountsPath(), strconv.Itoa(i)).pointer(), entry})
		if r.DeclaredBy != nil {
			s.Guards = append(s.Guards, mention(*r.DeclaredBy, ".spec.topology", snapshot.MountPoint(entry)))
		}
	}
	s.Checks = slices.Concat(s.Checks, s.Guards, []string{rehearse(r.ControlPlane, r.Command())})
	if strings.Contains(compact(undo), redact.Mark) {
		s.Caveat = "The evidence lacks a part of the removed mounts. Copy them back from the saved manifest."
	} else {
		s.Rollback = []string{r.patch(undo)}
	}
	return s
}
