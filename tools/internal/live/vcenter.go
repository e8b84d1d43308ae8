package live

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/vapi/library"
	"github.com/vmware/govmomi/vapi/rest"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/soap"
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
	rest *rest.Client
}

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
	client, err := vim25.NewClient(ctx, transport)
	if err == nil {
		err = session.NewManager(client).Login(ctx, address.User)
	}
	if err != nil {
		transport.CloseIdleConnections()
		return nil, fmt.Errorf("log in to vCenter: %w", err)
	}
	return &VCenter{soap: client, user: address.User}, nil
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
