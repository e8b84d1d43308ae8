package action

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/vrepro/vrepro/tools/internal/diagnose"
	"github.com/vrepro/vrepro/tools/internal/live"
	"github.com/vrepro/vrepro/tools/internal/script"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// Restart replaces a Deployment's pods, as kubectl rollout restart does.
type Restart struct {
	Target
	Deployment Object `json:"deployment"`
}

const restartLasts = "A restart cannot be taken back, and changes no setting."

// Command implements Action.
func (r Restart) Command() string {
	return r.kubectl("rollout", "restart", "deployment/"+r.Deployment.Name, "-n", r.Deployment.Namespace)
}

// Script implements Action.
func (r Restart) Script() Script {
	return Script{Checks: r.expectSame(r.Deployment), Run: []string{r.Command()}, Caveat: restartLasts}
}

// Apply implements Action.
func (r Restart) Apply(ctx context.Context, env *Env) error {
	path := Path{"spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt"}
	return env.update(ctx, r.Target, r.Deployment, func(deployment *unstructured.Unstructured) error {
		now := env.Now().UTC()
		// The same stamp again would restart nothing.
		if path.in(deployment.Object) == now.Format(time.RFC3339) {
			now = now.Add(time.Second)
		}
		path.set(deployment.Object, now.Format(time.RFC3339))
		return env.Record("the pods of "+r.Deployment.String(), lasting{Target: &r.Target, Reason: restartLasts})
	})
}

// Backup saves a part of an object's manifest, with its field owners. The rest may hold bootstrap tokens.
type Backup struct {
	Target
	Object Object `json:"object"`
	Path   Path   `json:"path"`
}

func (b Backup) file() string {
	return strings.ReplaceAll(strings.ToLower(b.Object.Kind)+"_"+b.Object.ref().Key(), "/", "_") + ".yaml"
}

// Command implements Action. It saves the whole manifest.
func (b Backup) Command() string {
	return b.kubectlOn("get", b.Object, "-o", "yaml", "--show-managed-fields") + " > " + script.Join(b.file())
}

// Script implements Action.
func (b Backup) Script() Script {
	return Script{Run: []string{script.Join("save", b.file()) + " " + b.kubectlOn("get", b.Object, "-o", "yaml", "--show-managed-fields")}}
}

// Prepare implements Action.
func (b Backup) Prepare(ctx context.Context, env *Env) error {
	if env.Backup == nil {
		return errors.New("the site has nowhere to store a backup")
	}
	return b.Target.Prepare(ctx, env)
}

// Apply implements Action.
func (b Backup) Apply(ctx context.Context, env *Env) error {
	object, err := env.get(ctx, b.Target, b.Object)
	if err != nil {
		return err
	}
	excerpt := map[string]any{}
	for _, path := range []Path{
		{"apiVersion"}, {"kind"}, {"metadata", "namespace"}, {"metadata", "name"}, {"metadata", "uid"}, {"metadata", "managedFields"}, b.Path,
	} {
		path.set(excerpt, path.in(object.Object))
	}
	manifest, err := yaml.Marshal(excerpt)
	if err != nil {
		return err
	}
	return env.Backup(b.file(), append([]byte("# An excerpt, for reading. Do not apply it.\n"), manifest...))
}

const (
	remediateAnnotation = "cluster.x-k8s.io/remediate-machine"
	replacementLasts    = "A Machine that Cluster API has replaced does not come back."
)

// Replace has Cluster API recreate the control plane's Machines that cannot join. It chooses them when applied,
// because a health check may have replaced the planned ones since.
type Replace struct {
	Target
	ControlPlane Object `json:"controlPlane"`
	// Cluster is the name of the control plane's Cluster.
	Cluster string `json:"cluster"`
	// Planned are the Machines that would have been chosen when the plan was made.
	Planned []Object `json:"-"`
	// Delete is for a cluster with no health check, in which nothing reads the remediation annotation.
	Delete bool `json:"delete,omitempty"`
}

func (r Replace) verb() (verb string, arguments []string) {
	if r.Delete {
		return "delete", []string{"--wait=false", "--ignore-not-found"}
	}
	return "annotate", []string{"--overwrite", remediateAnnotation + "="}
}

// Command implements Action.
func (r Replace) Command() string {
	verb, arguments := r.verb()
	var commands []string
	for _, machine := range r.Planned {
		commands = append(commands, r.kubectlOn(verb, machine, arguments...))
	}
	if len(commands) == 0 {
		return ": no such Machine existed when the plan was made"
	}
	return strings.Join(commands, " && ")
}

// Script implements Action.
func (r Replace) Script() Script {
	verb, arguments := r.verb()
	namespace := r.ControlPlane.Namespace
	return Script{Caveat: replacementLasts, Run: []string{
		"doomed=$(" + script.Join("doomed_machines", namespace, r.Cluster) + ")",
		"for machine in $doomed; do",
		fmt.Sprintf(`  %s "%s/$machine" %s`, r.kubectl(verb, "-n", namespace), snapshot.KindMachine, script.Join(arguments...)),
		"done",
	}}
}

// Apply implements Action.
func (r Replace) Apply(ctx context.Context, env *Env) error {
	client, err := env.kube(ctx, r.Target)
	if err != nil {
		return err
	}
	view, err := client.Read(ctx, snapshot.KindControlPlane, snapshot.KindMachine, snapshot.KindConfig)
	if err != nil {
		return err
	}
	plane, ok := view.ControlPlanes.Get(r.ControlPlane.Namespace, r.ControlPlane.Name)
	if !ok {
		return fmt.Errorf("%s is gone", r.ControlPlane)
	}
	for _, doomed := range diagnose.DoomedMachines(view, plane) {
		machine := Of(doomed.Meta)
		err := untilNoConflict(machine, func() error { return r.replace(ctx, env, client, machine) })
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// replace spares a Machine that has joined at the last moment.
func (r Replace) replace(ctx context.Context, env *Env, client *live.Kube, machine Object) error {
	current, err := env.get(ctx, r.Target, machine)
	if err != nil || (Path{"status", "nodeRef"}).in(current.Object) != nil || current.GetDeletionTimestamp() != nil {
		return err
	}
	if err := env.Record(machine.String(), lasting{Target: &r.Target, Reason: replacementLasts}); err != nil {
		return err
	}
	if r.Delete {
		return client.DeleteVersion(ctx, machine.ref(), current.GetResourceVersion())
	}
	patch := map[string]any{}
	Path{"metadata", "resourceVersion"}.set(patch, current.GetResourceVersion())
	Path{"metadata", "annotations", remediateAnnotation}.set(patch, "")
	return client.Patch(ctx, machine.ref(), types.MergePatchType, []byte(compact(patch)))
}
