package action

import (
	"context"
	"errors"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/yaml"

	"github.com/vrepro/vrepro/internal/shell"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// Restart replaces a Deployment's pods, as kubectl rollout restart does.
type Restart struct {
	Target
	Deployment snapshot.Ref
}

// Command implements Action.
func (r Restart) Command() string {
	return shell.Join("kubectl", "rollout", "restart", "deployment", r.Deployment.Name, "-n", r.Deployment.Namespace)
}

// Apply implements Action.
func (r Restart) Apply(ctx context.Context, env *Env) error {
	stamp := Field{
		Path:  []string{"spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt"},
		Value: env.Now().UTC().Format(time.RFC3339),
	}
	return Merge{Target: r.Target, Object: r.Deployment, Fields: []Field{stamp}}.Apply(ctx, env)
}

// Backup saves an object's manifest.
type Backup struct {
	Target
	Object snapshot.Ref
}

func (b Backup) file() string {
	return strings.ToLower(b.Object.Kind.Name) + "_" + strings.ReplaceAll(b.Object.Key(), "/", "_") + ".yaml"
}

// Command implements Action.
func (b Backup) Command() string {
	return kubectl("get", b.Object, "-o", "yaml", "--show-managed-fields") + " > " + shell.Join(b.file())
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
	client, err := env.kube(ctx, b.Target)
	if err != nil {
		return err
	}
	manifest, err := client.Get(ctx, b.Object)
	if err != nil {
		return err
	}
	if manifest, err = yaml.JSONToYAML(manifest); err != nil {
		return err
	}
	return env.Backup(b.file(), manifest)
}

const remediateAnnotation = "cluster.x-k8s.io/remediate-machine"

// Replace has Cluster API recreate Machines. It chooses them again when applied, because a health check may
// have replaced the planned ones since.
type Replace struct {
	Target
	// Planned are the Machines that Choose gave when the plan was made.
	Planned []snapshot.Ref
	// Choose is given the Machines and their KubeadmConfigs.
	Choose func(*snapshot.Kube) []snapshot.Machine
	// Delete is for a cluster with no health check, in which nothing reads the remediation annotation.
	Delete bool
}

// Command implements Action.
func (r Replace) Command() string {
	var commands []string
	for _, machine := range r.Planned {
		if r.Delete {
			commands = append(commands, kubectl("delete", machine, "--wait=false", "--ignore-not-found"))
		} else {
			commands = append(commands, kubectl("annotate", machine, "--overwrite", remediateAnnotation+"="))
		}
	}
	if len(commands) == 0 {
		return ": no such Machine existed when the plan was made"
	}
	return strings.Join(commands, " && ")
}

// Apply implements Action.
func (r Replace) Apply(ctx context.Context, env *Env) error {
	client, err := env.kube(ctx, r.Target)
	if err != nil {
		return err
	}
	view, err := client.Read(ctx, snapshot.KindMachine, snapshot.KindConfig)
	if err != nil {
		return err
	}
	for _, machine := range r.Choose(view) {
		if r.Delete {
			err = client.Delete(ctx, machine.Ref)
		} else {
			err = Merge{Target: r.Target, Object: machine.Ref, Fields: []Field{Annotation(remediateAnnotation, "")}}.Apply(ctx, env)
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}
