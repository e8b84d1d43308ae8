package controlplane

import (
	"crypto/tls"
	"crypto/x509"
	"net/url"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/onsi/gomega"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/vrepro/vrepro/internal/binaries"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func TestAStartedPlane(t *testing.T) {
	log.SetLogger(logr.Discard())
	programs := must(binaries.Provision(t.Context(), binaries.Options{Progress: t.Output()}))(t)
	p := must(Start(t.Context(), Options{Binaries: programs, Scheme: scheme.Scheme}))(t)
	defer func() { gomega.NewWithT(t).Expect(p.Stop()).To(gomega.Succeed()) }()

	t.Run("has certificates that are valid from 2020 until 2100", func(t *testing.T) { checkCertificates(t, p) })
}

func checkCertificates(t *testing.T, p *Plane) {
	user := must(cert.ParseCertsPEM(p.Config.CertData))(t)[0]
	servers := map[string][]byte{must(url.Parse(p.Config.Host))(t).Host: p.Config.CAData, p.Routes.address(p.Routes.port): p.Routes.certificate}
	for _, year := range []int{2020, 2100} {
		now := time.Date(year, time.January, 1, 0, 0, 0, 0, time.UTC)
		for address, authority := range servers {
			config := &tls.Config{RootCAs: must(cert.NewPoolFromBytes(authority))(t), Time: func() time.Time { return now }}
			_ = must(tls.Dial("tcp", address, config))(t).Close()
		}
		roots := must(cert.NewPoolFromBytes(p.Config.CAData))(t)
		must(user.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}))(t)
	}
}
