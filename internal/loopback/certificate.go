// Package loopback makes TLS identities for servers on 127.0.0.1.
package loopback

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"regexp"
	"strings"
	"time"

	"k8s.io/client-go/util/keyutil"
)

// NewCertificate returns a self-signed certificate, with Leaf set. It is valid on the virtual clock and the wall clock,
// for 127.0.0.1 and any further addresses or names.
func NewCertificate(hosts ...string) (tls.Certificate, error) {
	template := newTemplate("vrepro", time.Now().AddDate(100, 0, 0))
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip == nil {
			template.DNSNames = append(template.DNSNames, host)
		} else if !ip.Equal(template.IPAddresses[0]) {
			template.IPAddresses = append(template.IPAddresses, ip)
		}
	}
	template.IsCA, template.KeyUsage = true, template.KeyUsage|x509.KeyUsageCertSign
	// An authority can issue only for the uses that it has itself.
	template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageClientAuth)
	return create(template, tls.Certificate{})
}

// Issue returns a certificate that is signed by one from NewCertificate, with Leaf set.
func Issue(issuer tls.Certificate, notAfter time.Time) (tls.Certificate, error) {
	return IssueAs("vrepro server", issuer, notAfter)
}

// IssueAs is Issue with a common name. Without an issuer, the certificate signs itself.
func IssueAs(name string, issuer tls.Certificate, notAfter time.Time) (tls.Certificate, error) {
	return create(newTemplate(name, notAfter), issuer)
}

// IssueClient returns a Kubernetes user's certificate, which lasts as long as its issuer.
func IssueClient(issuer tls.Certificate, user string, groups ...string) (tls.Certificate, error) {
	template := newTemplate(user, issuer.Leaf.NotAfter)
	template.Subject.Organization, template.IPAddresses = groups, nil
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	return create(template, issuer)
}

func newTemplate(name string, notAfter time.Time) *x509.Certificate {
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC),
		NotAfter:              notAfter,
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
}

func create(template *x509.Certificate, issuer tls.Certificate) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	if issuer.Leaf == nil {
		issuer = tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}

// PEM encodes the certificate for a client to trust.
func PEM(certificate tls.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Leaf.Raw})
}

// KeyPEM encodes the certificate's private key.
func KeyPEM(certificate tls.Certificate) ([]byte, error) {
	return keyutil.MarshalPrivateKeyToPEM(certificate.PrivateKey)
}

var thumbprint = regexp.MustCompile(`[0-9A-F]{2}(:[0-9A-F]{2}){7,}`)

// MaskThumbprints hides the thumbprints in a text that calls them so. Keys are random, so they differ between equal runs.
func MaskThumbprints(text string) string {
	if !strings.Contains(text, "humbprint") {
		return text
	}
	return thumbprint.ReplaceAllString(text, "THUMBPRINT")
}
