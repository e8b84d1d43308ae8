package action

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"time"

	"k8s.io/client-go/rest"

	"github.com/vrepro/vrepro/tools/evidence"
	"github.com/vrepro/vrepro/tools/internal/live"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// Env is the site that actions are applied to. The first fields are as in fix.Site, with the defaults filled in.
type Env struct {
	Access  evidence.Access
	Now     func() time.Time
	Wait    func(ctx context.Context, timeout time.Duration, ready func(context.Context) (bool, error)) (bool, error)
	Timeout time.Duration
	Backup  func(name string, content []byte) error
	// Record is told of each change before it is made, with the action that undoes it.
	Record func(change string, undo Action) error
	// Resumed means that an earlier process may have died in the present step.
	Resumed bool
	// Undoing means that the actions take a run back, which needs no reason but the user's word.
	Undoing bool

	dryRun  bool
	kubes   map[Target]*live.Kube
	vCenter *live.VCenter
}

// Target is the Kubernetes cluster that an action works on. The zero value is the management cluster.
type Target struct {
	Workload string `json:"workload,omitempty"`
	// Server tells the workload cluster from others that were given without a name.
	Server string `json:"server,omitempty"`
}

// On returns the Target from which kube was read.
func On(s *snapshot.Snapshot, kube *snapshot.Kube) Target {
	if kube == &s.Management {
		return Target{}
	}
	return Target{Workload: cmp.Or(kube.Name, "workload"), Server: Address(kube.Server)}
}

// in returns the cluster's part of the evidence.
func (t Target) in(s *snapshot.Snapshot) *snapshot.Kube {
	if t.Workload == "" {
		return &s.Management
	}
	return s.Workload(t.Workload)
}

// Collected reports whether the evidence has all of the cluster's objects of a kind.
func (t Target) Collected(s *snapshot.Snapshot, kind snapshot.Kind) bool {
	return t.in(s).Listed(kind).Collected
}

// Address is a server's URL without the credentials that it may hold.
func Address(server string) string {
	address, err := url.Parse(server)
	if err != nil || address.User == nil {
		return server
	}
	address.User = nil
	return address.String()
}

func (t Target) name() string {
	if t.Workload == "" {
		return "the management cluster"
	}
	return "workload cluster " + t.Workload
}

// Prepare connects to the cluster.
func (t Target) Prepare(ctx context.Context, env *Env) error {
	_, err := env.kube(ctx, t)
	return err
}

// Config returns nil if access does not reach the cluster.
func (t Target) Config(access evidence.Access) *rest.Config {
	if t.Workload == "" {
		return access.Management
	}
	for _, workload := range access.Workloads {
		// A lone cluster may have moved to another address. Its UIDs show whether it is the same.
		unnamed := workload.Cluster == "" && workload.Config != nil
		if workload.Cluster == t.Workload || unnamed && (len(access.Workloads) == 1 || Address(workload.Config.Host) == t.Server) {
			return workload.Config
		}
	}
	return nil
}

func (e *Env) kube(ctx context.Context, target Target) (*live.Kube, error) {
	if e.kubes[target] == nil {
		client, err := live.DialKube(ctx, target.Config(e.Access))
		if err != nil {
			return nil, fmt.Errorf("reach %s: %w", target.name(), err)
		}
		if e.kubes == nil {
			e.kubes = map[Target]*live.Kube{}
		}
		e.kubes[target] = client
	}
	if e.dryRun {
		return e.kubes[target].DryRun(), nil
	}
	return e.kubes[target], nil
}

// Identities returns, for each part of the site that an action has been prepared for, an ID that outlasts its address.
func (e *Env) Identities(ctx context.Context) (map[string]string, error) {
	identities := map[string]string{}
	for target := range e.kubes {
		id, err := e.Identity(ctx, target)
		if err != nil {
			return nil, err
		}
		identities[target.name()] = id
	}
	if e.vCenter != nil {
		identities["vCenter"] = e.vCenter.InstanceUUID()
	}
	return identities, nil
}

// Identity is the UID of the cluster's kube-system namespace.
func (e *Env) Identity(ctx context.Context, target Target) (string, error) {
	namespace, err := e.get(ctx, target, Object{Version: "v1", Kind: "Namespace", Resource: "namespaces", Name: "kube-system"})
	if err != nil {
		return "", fmt.Errorf("identify %s by its kube-system namespace: %w", target.name(), err)
	}
	return string(namespace.GetUID()), nil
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
