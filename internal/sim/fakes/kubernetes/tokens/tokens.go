// Package tokens keeps kubeadm's bootstrap tokens, each in a Secret of the cluster that it admits nodes to.
//
// It models their expiry, in virtual time. It leaves out their usages and groups, and the cleaner that deletes expired ones.
package tokens

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

// Find returns a token's Secret, or nil if it has none or has expired.
func Find(c *kube.Client, token string, now time.Time) *corev1.Secret {
	secret := kube.Find[corev1.Secret](c, metav1.NamespaceSystem, prefix+ID(token))
	if secret == nil || len(secret.Data) == 0 {
		return nil
	}
	if expiry, err := time.Parse(time.RFC3339, string(secret.Data[expirationKey])); err == nil && !now.Before(expiry) {
		return nil
	}
	return secret
}
