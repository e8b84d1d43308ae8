// Package action holds the steps that fixes are made of. Each can be applied, or printed as the equivalent
// kubectl or govc command.
package action

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/vrepro/vrepro/tools/evidence"
	"github.com/vrepro/vrepro/tools/internal/live"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// Action is one change to a site, or one check of it.
type Action interface {
	// Command is a line for a POSIX shell.
	Command() string
	// Prepare connects to what Apply needs and changes nothing, so that a plan does not stop halfway for want of access.
	Prepare(ctx context.Context, env *Env) error
	Apply(ctx context.Context, env *Env) error
}

// Env is the site that actions are applied to. Its fields are as in fix.Site, with the defaults filled in.
type Env struct {
	Access evidence.Access
	Now    func() time.Time
	Wait   func(ctx context.Context, timeout time.Duration, ready func(context.Context) (bool, error)) (bool, error)
	Backup func(name string, content []byte) error

	kubes   map[Target]*live.Kube
	vCenter *live.VCenter
}

// Target is the Kubernetes cluster that an action works on. The zero value is the management cluster.
type Target struct {
	name, server string
}

// On returns the Target from which kube was read.
func On(s *snapshot.Snapshot, kube *snapshot.Kube) Target {
	if kube == &s.Management {
		return Target{}
	}
	return Target{name: kube.Name, server: kube.Server}
}

// Prepare connects to the cluster.
func (t Target) Prepare(ctx context.Context, env *Env) error {
	_, err := env.kube(ctx, t)
	return err
}

func (e *Env) kube(ctx context.Context, target Target) (*live.Kube, error) {
	if client, ok := e.kubes[target]; ok {
		return client, nil
	}
	name, config := "the management cluster", e.Access.Management
	if target != (Target{}) {
		name, config = "workload cluster "+target.name, nil
		for _, workload := range e.Access.Workloads {
			if workload.Cluster == target.name || workload.Cluster == "" && workload.Config != nil && workload.Config.Host == target.server {
				config = workload.Config
			}
		}
	}
	client, err := live.DialKube(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("reach %s: %w", name, err)
	}
	if e.kubes == nil {
		e.kubes = map[Target]*live.Kube{}
	}
	e.kubes[target] = client
	return client, nil
}

// onVCenter is part of every action that works on vCenter.
type onVCenter struct{}

// Prepare logs in.
func (onVCenter) Prepare(ctx context.Context, env *Env) (err error) {
	if env.vCenter == nil {
		env.vCenter, err = live.DialVCenter(ctx, (*live.VCenterAccess)(env.Access.VCenter))
	}
	return err
}

// Close logs out of vCenter. An action that needs it later logs in again.
func (e *Env) Close(ctx context.Context) {
	if e.vCenter != nil {
		e.vCenter.Close(ctx)
		e.vCenter = nil
	}
}

// Sequence applies its actions in order, as one step.
type Sequence []Action

// Command implements Action.
func (s Sequence) Command() string {
	var commands []string
	for _, action := range s {
		commands = append(commands, action.Command())
	}
	return strings.Join(commands, " && ")
}

// Prepare implements Action.
func (s Sequence) Prepare(ctx context.Context, env *Env) error {
	for _, action := range s {
		if err := action.Prepare(ctx, env); err != nil {
			return err
		}
	}
	return nil
}

// Apply implements Action.
func (s Sequence) Apply(ctx context.Context, env *Env) error {
	for _, action := range s {
		if err := action.Apply(ctx, env); err != nil {
			return err
		}
	}
	return nil
}
