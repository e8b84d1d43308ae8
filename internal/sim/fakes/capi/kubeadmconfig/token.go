package kubeadmconfig

import (
	"context"
	"fmt"
	"strings"
	"time"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/tokens"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

const tokenTTL = 15 * time.Minute

// token is empty if the node joins without one, or brings its own.
func (p *pass) token() string {
	if p.env.Chooses(joinToken, "none") || p.config.Spec.JoinConfiguration.Discovery.BootstrapToken.Token != "" {
		return ""
	}
	digits := strings.ReplaceAll(component.StableUUID("token", p.config.Namespace, p.config.Name), "-", "")
	return digits[:6] + "." + digits[6:22]
}

// tokenClient is nil if there is no token to keep.
func (p *pass) tokenClient() *kube.Client {
	workload := p.env.Workload(client.ObjectKeyFromObject(p.cluster))
	if workload == nil || p.token() == "" {
		return nil
	}
	return p.env.ClientFor(workload)
}

func (p *pass) createToken(ctx context.Context) error {
	c := p.tokenClient()
	if c == nil {
		return nil
	}
	secret := tokens.New(p.token())
	tokens.SetExpiry(secret, p.env.Now().Add(tokenTTL))
	if err := client.IgnoreAlreadyExists(c.Create(ctx, secret)); err != nil {
		return fmt.Errorf("failed to create new bootstrap token: %w", err)
	}
	p.requeue = tokenTTL / 2
	return nil
}

// refreshToken leaves an expired token as it is, since a real cluster has deleted it.
func (p *pass) refreshToken(ctx context.Context) error {
	used := p.machine.Status.NodeRef.IsDefined()
	if p.env.Chooses(joinToken, "until-infrastructure") {
		used = ptr.Deref(p.machine.Status.Initialization.InfrastructureProvisioned, false)
	}
	c := p.tokenClient()
	if c == nil || used {
		return nil
	}
	secret := tokens.Find(c, p.token(), p.env.Now())
	if secret == nil {
		return nil
	}
	p.env.Log.Info("Refreshing token until the infrastructure has a chance to consume it")
	tokens.SetExpiry(secret, p.env.Now().Add(tokenTTL))
	if err := c.Update(ctx, secret); err != nil {
		return fmt.Errorf("failed to refresh bootstrap token: %w", err)
	}
	p.requeue = tokenTTL / 2
	return nil
}
