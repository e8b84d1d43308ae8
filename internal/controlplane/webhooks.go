package controlplane

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	clientv3 "go.etcd.io/etcd/client/v3"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// Webhook is an admission webhook that fails closed.
type Webhook struct {
	// Owner starts the name of its configuration, as in capi-validating-webhook-configuration.
	Owner      string
	Name, Path string
	Mutating   bool
	Rule       admissionv1.RuleWithOperations

	selector *metav1.LabelSelector
}

const (
	probePath  = "/probe"
	probeLabel = "vrepro.io/webhook-probe"
)

// RestoreWebhooks writes the plane's webhook configurations, unless they are as it left them, and returns once the
// API server goes by them. Somebody in an earlier world may have deleted one to get round it.
func (p *Plane) RestoreWebhooks(ctx context.Context) error {
	if state, err := p.readWebhookState(ctx); err != nil || state == p.webhookState && state != "" || len(p.webhooks) == 0 {
		return err
	}
	// The API server learns of configurations in order, so a probe that is written last vouches for the rest.
	probes := []Webhook{newProbe(true), newProbe(false)}
	for _, configuration := range p.configurations(slices.Concat(p.webhooks, probes)) {
		if err := client.IgnoreNotFound(p.Client.Delete(ctx, configuration)); err != nil {
			return err
		}
		if err := p.Client.Create(ctx, configuration); err != nil {
			return err
		}
	}
	for _, probe := range probes {
		if err := p.awaitProbe(ctx, probe); err != nil {
			return err
		}
	}
	var err error
	p.webhookState, err = p.readWebhookState(ctx)
	return err
}

func (p *Plane) readWebhookState(ctx context.Context) (state string, err error) {
	for _, resource := range []string{"mutatingwebhookconfigurations/", "validatingwebhookconfigurations/"} {
		listed, err := p.Etcd.Get(ctx, Prefix+resource, clientv3.WithPrefix(), clientv3.WithKeysOnly())
		if err != nil {
			return "", err
		}
		for _, kv := range listed.Kvs {
			state += fmt.Sprintln(string(kv.Key), kv.ModRevision)
		}
	}
	return state, nil
}

func newProbe(mutating bool) Webhook {
	return Webhook{
		Owner: "vrepro-probe", Name: "probe.vrepro.io", Path: probePath, Mutating: mutating,
		selector: &metav1.LabelSelector{MatchLabels: map[string]string{probeLabel: rand.Text()}},
		Rule: admissionv1.RuleWithOperations{
			Operations: []admissionv1.OperationType{admissionv1.Create},
			Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"namespaces"}},
		},
	}
}

// configurations groups webhooks by owner, in the order given.
func (p *Plane) configurations(webhooks []Webhook) (all []client.Object) {
	mutating := map[string]*admissionv1.MutatingWebhookConfiguration{}
	validating := map[string]*admissionv1.ValidatingWebhookConfiguration{}
	for _, w := range webhooks {
		config := admissionv1.WebhookClientConfig{URL: p.Routes.url(w.Path), CABundle: p.Routes.certificate}
		rules, versions := []admissionv1.RuleWithOperations{w.Rule}, []string{"v1"}
		none, patience := new(admissionv1.SideEffectClassNone), new(int32(30))
		if w.Mutating {
			if mutating[w.Owner] == nil {
				mutating[w.Owner] = &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: w.Owner + "-mutating-webhook-configuration"}}
				all = append(all, mutating[w.Owner])
			}
			mutating[w.Owner].Webhooks = append(mutating[w.Owner].Webhooks, admissionv1.MutatingWebhook{Name: w.Name, ClientConfig: config,
				Rules: rules, ObjectSelector: w.selector, SideEffects: none, AdmissionReviewVersions: versions, TimeoutSeconds: patience})
			continue
		}
		if validating[w.Owner] == nil {
			validating[w.Owner] = &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: w.Owner + "-validating-webhook-configuration"}}
			all = append(all, validating[w.Owner])
		}
		validating[w.Owner].Webhooks = append(validating[w.Owner].Webhooks, admissionv1.ValidatingWebhook{Name: w.Name, ClientConfig: config,
			Rules: rules, ObjectSelector: w.selector, SideEffects: none, AdmissionReviewVersions: versions, TimeoutSeconds: patience})
	}
	return all
}

func (p *Plane) awaitProbe(ctx context.Context, probe Webhook) error {
	var called atomic.Bool
	defer p.Routes.Handle(probePath, &admission.Webhook{
		Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
			called.Store(true)
			return admission.Allowed("")
		}),
	})()
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	return eventually(ctx, func() error {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "probe", Labels: probe.selector.MatchLabels}}
		if err := p.Client.Create(ctx, namespace, client.DryRunAll); err != nil || called.Load() {
			return err
		}
		return errors.New("the API server does not call its webhooks")
	})
}
