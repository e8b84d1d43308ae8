// Package webhooks is the side of a control plane that its API server calls: [Routes] serve admission, conversion and
// pod logs over HTTPS, and [Configurations] tell the API server about them.
package webhooks

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/vrepro/vrepro/internal/sim/controlplane/poll"
)

// Webhook is an admission webhook that fails closed.
type Webhook struct {
	// Owner starts the name of its configuration, as in capi-validating-webhook-configuration, and names its Service.
	Owner      string
	Name, Path string
	Mutating   bool
	Rule       admissionv1.RuleWithOperations
}

const (
	probePath  = "/probe"
	probeLabel = "vrepro.io/webhook-probe"
)

// Configurations writes the webhook configurations of one API server. Each method returns once it goes by them.
type Configurations struct {
	alive  context.Context
	client client.Client
	routes *Routes
	own    []Webhook
}

// NewConfigurations opens a Service for each owner of the plane's own webhooks. alive ends with the API server.
func NewConfigurations(alive context.Context, api client.Client, routes *Routes, own []Webhook) (*Configurations, error) {
	for _, webhook := range own {
		if _, err := routes.open(webhook.Owner); err != nil {
			return nil, err
		}
	}
	return &Configurations{alive: alive, client: api, routes: routes, own: own}, nil
}

// HasOwn reports whether the plane has webhooks of its own.
func (cs *Configurations) HasOwn() bool { return len(cs.own) > 0 }

// Install creates their configurations.
func (cs *Configurations) Install(ctx context.Context) error {
	for _, configuration := range cs.configurations() {
		if err := cs.client.Create(ctx, configuration); err != nil {
			return err
		}
	}
	return cs.Await(ctx)
}

func configurationName(owner string, mutating bool) string {
	if mutating {
		return owner + "-mutating-webhook-configuration"
	}
	return owner + "-validating-webhook-configuration"
}

// configurations groups the plane's webhooks by owner, in the order given.
func (cs *Configurations) configurations() (all []client.Object) {
	byName := map[string]client.Object{}
	for _, w := range cs.own {
		name := configurationName(w.Owner, w.Mutating)
		if byName[name] == nil {
			byName[name] = newConfiguration(name, w.Mutating)
			all = append(all, byName[name])
		}
		appendWebhook(byName[name], admissionv1.ValidatingWebhook{
			Name: w.Name, ClientConfig: cs.routes.Service(w.Owner).clientConfig(w.Path), Rules: []admissionv1.RuleWithOperations{w.Rule},
		})
	}
	return all
}

// Await returns once the API server goes by the webhook configurations as they are now. It learns of those
// of one kind in order, so a probe that is written last vouches for the rest.
func (cs *Configurations) Await(ctx context.Context) error {
	for _, mutating := range []bool{true, false} {
		if err := cs.probe(ctx, mutating, nil); err != nil {
			return fmt.Errorf("waiting for the API server to go by its webhook configurations: %w", err)
		}
	}
	return nil
}

// ErrUnreachable says that the API server has tried to call a webhook, and failed.
var ErrUnreachable = errors.New("cannot reach this machine's webhooks")

// CheckReach returns once the API server has called a webhook, or has failed to.
func (cs *Configurations) CheckReach(ctx context.Context) error {
	var cause string
	err := cs.probe(ctx, false, func(err error) (failed bool) {
		// The URL comes first, and has the secret.
		_, cause, failed = strings.Cut(fmt.Sprint(err), cs.routes.secret+probePath)
		return failed
	})
	if _, cause, failed := strings.Cut(cause, `": `); failed {
		return errors.Join(fmt.Errorf("%w at %s: %s", ErrUnreachable, cs.routes.Address(), cause), err)
	}
	return err
}

// probe installs a webhook of that kind, and waits for the API server to call it, or for an error that is final.
func (cs *Configurations) probe(ctx context.Context, mutating bool, final func(error) bool) error {
	var called atomic.Bool
	defer cs.routes.Handle(probePath, &admission.Webhook{
		Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
			called.Store(true)
			return admission.Allowed("")
		}),
	})()
	labels := map[string]string{probeLabel: rand.Text()}
	configuration := newConfiguration("0-vrepro-probe", mutating)
	appendWebhook(configuration, admissionv1.ValidatingWebhook{
		Name:           "probe.vrepro.io",
		ClientConfig:   admissionv1.WebhookClientConfig{URL: cs.routes.url(probePath), CABundle: cs.routes.certificate},
		ObjectSelector: &metav1.LabelSelector{MatchLabels: labels},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create},
			Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"namespaces"}},
		}},
	})
	if err := cs.client.Create(ctx, configuration); err != nil {
		return err
	}
	err := poll.Quickly(ctx, cs.alive, func() error {
		err := cs.client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "vrepro-probe", Labels: labels}}, client.DryRunAll)
		if called.Load() || final != nil && final(err) {
			return nil
		}
		return errors.Join(errors.New("it does not call the probe"), err)
	})
	return errors.Join(err, cs.client.Delete(ctx, configuration))
}
