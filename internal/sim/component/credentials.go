package component

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
)

// The keys of a Secret that gives access to vCenter.
const (
	UsernameKey   = "username"
	PasswordKey   = "password"
	ThumbprintKey = "thumbprint"
	// CAFileKey, with any value, stands for a mounted file that holds vCenter's authority.
	CAFileKey   = "ca-file"
	InsecureKey = "insecure-flag"
)

// VCenter returns the component's own link, with what its ConfigSecret holds now. A component with no such Secret
// to mount has the service account's present password, and trusts vCenter's authority.
func (e *Env) VCenter() (vsphere.Endpoint, error) {
	endpoint, err := e.world.Link(e.component.Name)
	if err != nil || e.component.ConfigSecret == "" || e.pod == "" {
		return endpoint, err
	}
	// The kubelet mounts it, whatever the state of the component's own way to the API server.
	secret := kube.Find[corev1.Secret](e.Cluster.Mirror.Client("kubelet", "kubelet"), e.component.Namespace, e.component.ConfigSecret)
	if secret == nil {
		e.Log.Info("the Secret with vCenter's credentials was not found", "secret", e.component.Namespace+"/"+e.component.ConfigSecret)
		secret = &corev1.Secret{}
	}
	return e.withTrust(WithAccount(endpoint, secret), secret), nil
}

// withTrust leaves the endpoint only the grounds for trust that the Secret gives. A container's own authorities do not
// include vCenter's.
func (e *Env) withTrust(endpoint vsphere.Endpoint, secret *corev1.Secret) vsphere.Endpoint {
	trusting := endpoint.Pinned(string(secret.Data[ThumbprintKey]))
	insecure, _ := strconv.ParseBool(string(secret.Data[InsecureKey]))
	trusting.Insecure = insecure || trusting.Insecure && e.component.TrustsAnyVCenter
	if len(secret.Data[CAFileKey]) > 0 {
		trusting.RootCAs = endpoint.RootCAs
	}
	return trusting
}

// WithAccount returns the endpoint with the user name and password of a Secret.
func WithAccount(endpoint vsphere.Endpoint, secret *corev1.Secret) vsphere.Endpoint {
	endpoint.Username, endpoint.Password = string(secret.Data[UsernameKey]), string(secret.Data[PasswordKey])
	return endpoint
}
