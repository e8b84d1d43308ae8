package sim

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/controlplane"
	"github.com/vrepro/vrepro/internal/sim/fakes"
	"github.com/vrepro/vrepro/internal/sim/testbed"
	"github.com/vrepro/vrepro/internal/suggest"
)

// CertificateChange is something that happens to a webhook's certificate.
type CertificateChange string

// The changes to a webhook's certificate. Each outlasts a restart of the component.
const (
	// ExpireCertificate makes it run out now.
	ExpireCertificate CertificateChange = "expire"
	// ReplaceCertificate serves one from a new authority, which the CA bundle does not have.
	ReplaceCertificate CertificateChange = "replace"
	// ReissueCertificate serves a new one, and puts its authority into the CA bundle.
	ReissueCertificate CertificateChange = "reissue"
)

// CheckWebhookCertificate returns an error, with a suggestion, unless the component serves webhooks and the change
// is known.
func CheckWebhookCertificate(flavour fixtures.Flavour, component string, change CertificateChange) error {
	var servers []string
	for _, c := range fakes.Management(flavour) {
		if testbed.WebhookOwner(c.Name) != "" {
			servers = append(servers, c.Name)
		}
	}
	if !slices.Contains(servers, component) {
		return suggest.Unknown("component with webhooks", component, servers)
	}
	return suggest.Check("certificate change", change, []CertificateChange{ExpireCertificate, ReplaceCertificate, ReissueCertificate})
}

// ChangeWebhookCertificate changes the certificate of a component's admission webhooks. The API server meets the
// new one at its next call.
func (w *World) ChangeWebhookCertificate(ctx context.Context, component string, change CertificateChange) error {
	if err := CheckWebhookCertificate(w.shape.Flavour, component, change); err != nil {
		return err
	}
	w.recording.Stop()
	service := w.programs.named(component)[0].webhooks
	switch change {
	case ExpireCertificate:
		return service.Expire(ctx, w.Now())
	case ReplaceCertificate:
		return service.Replace(ctx)
	}
	return w.bed.Management.Mirror.Plane().Webhooks.Reissue(ctx, service)
}

// Webhook is an admission webhook of somebody else's.
type Webhook struct {
	// Name has three parts or more, like policy.example.com. It names the configuration too.
	Name     string
	Rules    []admissionv1.RuleWithOperations
	Mutating bool
	// FailOpen admits a request when the webhook cannot be reached.
	FailOpen bool
	// Handler answers the API server. It runs outside the scheduler, and must not use the World.
	Handler http.Handler
}

// AddWebhook installs a webhook in a cluster, in place of any of that name, and returns once the API server goes by it.
func (w *World) AddWebhook(ctx context.Context, cluster string, webhook Webhook) error {
	found, err := w.cluster(cluster)
	if err != nil {
		return err
	}
	if found.Mirror.Plane().Host != nil {
		return fmt.Errorf("installing the webhook %s: %w", webhook.Name, controlplane.ErrHosted)
	}
	w.recording.Stop()
	added := admissionv1.ValidatingWebhook{Name: webhook.Name, Rules: webhook.Rules}
	if webhook.FailOpen {
		added.FailurePolicy = new(admissionv1.Ignore)
	}
	if err := found.Mirror.Plane().Webhooks.Add(ctx, added, webhook.Mutating, webhook.Handler); err != nil {
		return fmt.Errorf("installing the webhook %s: %w", webhook.Name, err)
	}
	return nil
}

// RemoveWebhook deletes a cluster's webhook configuration, and returns once the API server has stopped going by it.
func (w *World) RemoveWebhook(ctx context.Context, cluster, name string) error {
	found, err := w.cluster(cluster)
	if err != nil {
		return err
	}
	w.recording.Stop()
	return found.Mirror.Plane().Webhooks.Remove(ctx, name)
}

// WebhookHandshakes counts the times that the API server has been shown the certificate of a component's webhooks.
func (w *World) WebhookHandshakes(component string) (count int) {
	for _, p := range w.programs.named(component) {
		if p.webhooks != nil {
			count += p.webhooks.Handshakes()
		}
	}
	return count
}
