// Package tokens keeps kubeadm's bootstrap tokens, each in a Secret of the cluster that it admits nodes to.
//
// It models their expiry, in virtual time. It leaves out their usages and groups.
package tokens

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

const prefix, expirationKey = "bootstrap-token-", "expiration"

// ID is the public part of a token.
func ID(token string) string {
	id, _, _ := strings.Cut(token, ".")
	return id
}

// New returns the Secret of a token that never expires.
func New(token string) *corev1.Secret {
	id, secret, _ := strings.Cut(token, ".")
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: prefix + id},
		Type:       corev1.SecretTypeBootstrapToken,
		Data:       map[string][]byte{"token-id": []byte(id), "token-secret": []byte(secret)},
	}
}

// SetExpiry makes a token's Secret last until then.
func SetExpiry(secret *corev1.Secret, at time.Time) {
	secret.Data[expirationKey] = []byte(at.UTC().Format(time.RFC3339))
}

func expiryOf(secret *corev1.Secret) (time.Time, bool) {
	expiry, err := time.Parse(time.RFC3339, string(secret.Data[expirationKey]))
	return expiry, err == nil && secret.Type == corev1.SecretTypeBootstrapToken
}

// Shift moves a Secret's expiry, if it is a token's and has one.
func Shift(secret *corev1.Secret, d time.Duration) {
	if expiry, expires := expiryOf(secret); expires {
		SetExpiry(secret, expiry.Add(d))
	}
}

// Clean registers the controller that deletes tokens when they expire.
func Clean(env *component.Env) {
	env.Controller("tokencleaner", component.Reconciling(env.Client, func(ctx context.Context, secret *corev1.Secret) (reconcile.Result, error) {
		expiry, expires := expiryOf(secret)
		switch left := expiry.Sub(env.Now()); {
		case !expires:
			return reconcile.Result{}, nil
		case left > 0:
			return reconcile.Result{RequeueAfter: left}, nil
		}
		return reconcile.Result{}, client.IgnoreNotFound(env.Client.Delete(ctx, secret))
	})).For(&corev1.Secret{})
}

// Find returns a token's Secret, or nil if it has none or has expired.
func Find(c *kube.Client, token string, now time.Time) *corev1.Secret {
	secret := kube.Find[corev1.Secret](c, metav1.NamespaceSystem, prefix+ID(token))
	if secret == nil || len(secret.Data) == 0 {
		return nil
	}
	if expiry, expires := expiryOf(secret); expires && !now.Before(expiry) {
		return nil
	}
	return secret
}
