package action

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/internal/shell"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// Verify waits for a cluster to recover.
type Verify struct {
	Target
	Kinds []snapshot.Kind
	// Namespace narrows the printed command.
	Namespace string
	Timeout   time.Duration
	// Pending is given the Kinds, and says what has yet to happen. Empty means recovered.
	Pending func(*snapshot.Kube) string
}

// Command implements Action. It shows the objects that Apply would judge.
func (v Verify) Command() string {
	var kinds []string
	for _, kind := range v.Kinds {
		kinds = append(kinds, kind.String())
	}
	return shell.Join(slices.Concat([]string{"kubectl", "get", strings.Join(kinds, ",")}, inNamespace(v.Namespace))...)
}

// Apply implements Action. A failed read does not end the wait, since API servers restart during rollouts.
func (v Verify) Apply(ctx context.Context, env *Env) error {
	client, err := env.kube(ctx, v.Target)
	if err != nil {
		return err
	}
	// A vCenter session would sit idle, and expire, during a long wait.
	env.Close(ctx)
	var pending string
	recovered, err := env.Wait(ctx, v.Timeout, func(ctx context.Context) (bool, error) {
		view, err := client.Read(ctx, v.Kinds...)
		if err != nil {
			pending = err.Error()
			return false, ctx.Err()
		}
		pending = v.Pending(view)
		return pending == "", nil
	})
	if err == nil && !recovered {
		return fmt.Errorf("no recovery within %s: %s", v.Timeout, pending)
	}
	return err
}
