package capv

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/vrepro/vrepro/fixtures/api/capv"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
)

// forCluster returns the session in which a VSphereCluster is reconciled. It has no datacenter, and so is not its VMs'.
func (c *sessionCache) forCluster(ctx context.Context, infra *infrav1.VSphereCluster) (*cachedSession, error) {
	endpoint, err := c.account(ctx, infra)
	if err != nil {
		return nil, err
	}
	return c.getOrCreate(ctx, infra.Spec.Server, "", endpoint.Pinned(infra.Spec.Thumbprint))
}

// forVM returns the session in which a VSphereVM is reconciled: with its cluster's account, but its own thumbprint.
func (c *sessionCache) forVM(ctx context.Context, vm *infrav1.VSphereVM) (*cachedSession, error) {
	var infra *infrav1.VSphereCluster
	if cluster := labelledCluster(c.env, vm); cluster != nil {
		infra = kube.Find[infrav1.VSphereCluster](c.env.Client, vm.Namespace, cluster.Spec.InfrastructureRef.Name)
	}
	endpoint, err := c.account(ctx, infra)
	if err != nil {
		return nil, err
	}
	return c.getOrCreate(ctx, vm.Spec.Server, vm.Spec.Datacenter, endpoint.Pinned(vm.Spec.Thumbprint))
}

// account reads the Secret of a cluster's identityRef afresh. Without one, it is what the manager read when it started.
func (c *sessionCache) account(ctx context.Context, infra *infrav1.VSphereCluster) (vsphere.Endpoint, error) {
	if infra == nil || infra.Spec.IdentityRef == nil {
		return c.endpoint, nil
	}
	failure := worded(c.env, "failed to retrieve credentials from IdentityRef", "failed to get credentials from IdentityRef")
	ref := infra.Spec.IdentityRef
	if ref.Kind != infrav1.SecretKind {
		return c.endpoint, fmt.Errorf("%s: the kind %s is not modelled; use a Secret", failure, ref.Kind)
	}
	var secret corev1.Secret
	if err := c.env.Client.Get(ctx, client.ObjectKey{Namespace: infra.Namespace, Name: ref.Name}, &secret); err != nil {
		return c.endpoint, fmt.Errorf("%s: %w", failure, err)
	}
	return component.WithAccount(c.endpoint, &secret), nil
}
