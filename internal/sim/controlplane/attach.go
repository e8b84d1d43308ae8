package controlplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vrepro/vrepro/internal/scratch"
	"github.com/vrepro/vrepro/internal/sim/controlplane/hostcluster"
	"github.com/vrepro/vrepro/internal/sim/controlplane/poll"
	"github.com/vrepro/vrepro/internal/sim/controlplane/webhooks"
)

// ErrHosted is returned for what needs a control plane of the harness's own.
var ErrHosted = errors.New("it needs a management cluster of the harness's own, and this one is hosted")

// Attach returns a plane on somebody else's cluster. It has no Etcd, and its clients can change only what they have
// made, which Stop removes. A cluster that is refused has not been written to. webhookAddress is as for webhooks.Serve.
func Attach(ctx context.Context, kubeconfig, webhookAddress string, options Options) (_ *Plane, err error) {
	p := &Plane{Scheme: options.Scheme}
	if p.Host, p.Config, err = hostcluster.Open(ctx, kubeconfig, options.Scheme, options.CRDs); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, p.Stop())
		}
	}()
	if err := p.makeClients(); err != nil {
		return nil, err
	}
	if p.dir, err = scratch.New("plane"); err != nil {
		return nil, err
	}
	if p.Routes, err = webhooks.Serve(cmp.Or(webhookAddress, loopbackAddress), nil); err != nil {
		return nil, fmt.Errorf("serving the webhooks: %w", err)
	}
	if err := p.Host.Claim(ctx); err != nil {
		return nil, err
	}
	return p, p.installOnHost(ctx, options)
}

// installOnHost is install, through the API.
func (p *Plane) installOnHost(ctx context.Context, options Options) (err error) {
	if p.Webhooks, err = webhooks.NewConfigurations(p.Alive(), p.Client, p.Routes, options.Webhooks); err != nil {
		return err
	}
	if err := p.Webhooks.CheckReach(ctx); err != nil {
		return fmt.Errorf("the API server at %s: %w", p.Config.Host, err)
	}
	// The kind that is added last vouches for the rest.
	last := probeCRD()
	if err := p.createCRDs(ctx, options.CRDs...); err != nil {
		return err
	}
	if err := p.createCRDs(ctx, last); err != nil {
		return err
	}
	return p.Host.AwaitCollector(ctx, schema.GroupVersionKind{Group: last.Spec.Group, Version: last.Spec.Versions[0].Name, Kind: last.Spec.Names.Kind})
}

func (p *Plane) createCRDs(ctx context.Context, crds ...*apiextensionsv1.CustomResourceDefinition) error {
	for _, crd := range crds {
		if err := p.Client.Create(ctx, p.withConversion(crd)); err != nil {
			return fmt.Errorf("installing %s: %w", crd.Name, err)
		}
	}
	for _, crd := range crds {
		if err := poll.Quickly(ctx, p.Alive(), func() error { return p.checkServed(ctx, crd) }); err != nil {
			return fmt.Errorf("waiting for %s: %w", crd.Name, err)
		}
	}
	return nil
}
