package action

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// goal is an action that waits for a cluster to recover.
type goal interface {
	// limit is how long the recovery may take.
	limit() time.Duration
}

// view is a goal that is judged from lists of objects.
type view interface {
	goal
	kinds() []snapshot.Kind
	// pending says what has yet to happen. Empty means recovered.
	pending(*snapshot.Kube) string
}

func (t Target) show(v view, namespace string) string {
	var kinds []string
	for _, kind := range v.kinds() {
		kinds = append(kinds, kind.String())
	}
	return t.kubectl(slices.Concat([]string{"get", strings.Join(kinds, ",")}, inNamespace(namespace))...)
}

func (e *Env) awaitView(ctx context.Context, target Target, v view) error {
	client, err := e.kube(ctx, target)
	if err != nil {
		return err
	}
	return e.await(ctx, v, func(ctx context.Context) (string, error) {
		kube, err := client.Read(ctx, v.kinds()...)
		if err != nil {
			return "", err
		}
		return v.pending(kube), nil
	})
}

// await goes on after a failed look, since API servers restart during rollouts.
func (e *Env) await(ctx context.Context, g goal, look func(context.Context) (pending string, err error)) error {
	// A vCenter session would sit idle, and expire, during a long wait.
	e.Close(ctx)
	timeout := cmp.Or(e.Timeout, g.limit())
	var pending string
	recovered, err := e.Wait(ctx, timeout, func(ctx context.Context) (ready bool, err error) {
		if pending, err = look(ctx); err != nil {
			pending = err.Error()
		}
		return pending == "", ctx.Err()
	})
	if err == nil && !recovered {
		return fmt.Errorf("no recovery within %s: %s", timeout, pending)
	}
	return err
}
