package live

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/vapi/library"
	"github.com/vmware/govmomi/vapi/rest"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/soap"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// VCenterAccess reaches a vCenter. The URL includes the user name and password.
type VCenterAccess struct {
	URL      *url.URL
	RootCAs  *x509.CertPool
	Insecure bool
	Timeout  time.Duration
}

// VCenter is a session with a vCenter. Its calls are made one at a time.
type VCenter struct {
	soap *vim25.Client
	user *url.Userinfo
	// rest is nil until the content library is first needed.
	rest        *rest.Client
	certificate snapshot.Fact[snapshot.Certificate]
}

// LoginError is a login that failed. The certificate may have been seen before that.
type LoginError struct {
	Certificate snapshot.Fact[snapshot.Certificate]
	cause       error
}

func (e LoginError) Error() string { return "log in to vCenter: " + e.cause.Error() }

func (e LoginError) Unwrap() error { return e.cause }

// DialVCenter logs in. The caller must Close the session.
func DialVCenter(ctx context.Context, access *VCenterAccess) (*VCenter, error) {
	if access == nil || access.URL == nil {
		return nil, errors.New("no vCenter URL was given")
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	address := *access.URL
	if address.Path == "" || address.Path == "/" {
		address.Path = vim25.Path
	}
	transport := soap.NewClient(&address, access.Insecure)
	transport.DefaultTransport().ResponseHeaderTimeout = access.Timeout
	if access.RootCAs != nil {
		transport.DefaultTransport().TLSClientConfig.RootCAs = access.RootCAs
	}
	var presented atomic.Pointer[x509.Certificate]
	transport.DefaultTransport().TLSClientConfig.VerifyConnection = func(state tls.ConnectionState) error {
		presented.Store(state.PeerCertificates[0])
		return nil
	}
	client, err := vim25.NewClient(ctx, transport)
	var certificate snapshot.Fact[snapshot.Certificate]
	if seen := presented.Load(); seen != nil {
		certificate.Collected = true
		certificate.Value = snapshot.Certificate{Host: address.Host, SHA1: soap.ThumbprintSHA1(seen), SHA256: soap.ThumbprintSHA256(seen)}
	}
	if err == nil {
		err = session.NewManager(client).Login(ctx, address.User)
	}
	if err != nil {
		transport.CloseIdleConnections()
		return nil, LoginError{Certificate: certificate, cause: err}
	}
	return &VCenter{soap: client, user: address.User, certificate: certificate}, nil
}

// Close logs out, even if ctx has ended. A session that it fails to end expires by itself.
func (v *VCenter) Close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	if v.rest != nil {
		_ = v.rest.Logout(ctx)
		v.rest.CloseIdleConnections()
	}
	_ = session.NewManager(v.soap).Logout(ctx)
	v.soap.CloseIdleConnections()
}

func (v *VCenter) libraries(ctx context.Context) (*library.Manager, error) {
	if v.rest == nil {
		client := rest.NewClient(v.soap)
		if err := client.Login(ctx, v.user); err != nil {
			return nil, fmt.Errorf("log in to the content library: %w", err)
		}
		v.rest = client
	}
	return library.NewManager(v.rest), nil
}
