package kubeadm

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/cluster-api/util/certs"
	"sigs.k8s.io/cluster-api/util/secret"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/tokens"
	"github.com/vrepro/vrepro/internal/sim/testbed"
)

// Store edits a Secret that a program writes. It is safe for concurrent use.
func (c *Clusters) Store(s *corev1.Secret) {
	tokens.Shift(s, -c.offset())
	for cluster := range c.planes {
		switch key := cluster.Key; {
		case s.Namespace != key.Namespace:
		case s.Name == secret.Name(key.Name, secret.Kubeconfig):
			s.Data = component.KubeconfigSecret(key).Data // The program's leads to the simulated endpoint.
		case s.Name == secret.Name(key.Name, secret.EtcdCA):
			backdate(s)
		}
	}
}

// Show edits a Secret that a program reads. It is safe for concurrent use.
func (c *Clusters) Show(s *corev1.Secret) { tokens.Shift(s, c.offset()) }

func keyPair(s *corev1.Secret) (tls.Certificate, error) {
	return tls.X509KeyPair(s.Data[secret.TLSCrtDataName], s.Data[secret.TLSKeyDataName])
}

// backdate keeps a new authority valid when the program's wall clock steps back.
func backdate(s *corev1.Secret) {
	authority, err := keyPair(s)
	if err != nil {
		return // It fails later, as it would on a real site.
	}
	template := authority.Leaf
	template.NotBefore = testbed.Epoch()
	if signed, err := x509.CreateCertificate(rand.Reader, template, template, template.PublicKey, authority.PrivateKey); err == nil {
		s.Data[secret.TLSCrtDataName] = certs.EncodeCertPEM(&x509.Certificate{Raw: signed})
	}
}
