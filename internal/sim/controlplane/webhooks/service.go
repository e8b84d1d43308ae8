package webhooks

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/vrepro/vrepro/internal/loopback"
	"github.com/vrepro/vrepro/internal/sim/controlplane/poll"
)

// Service stands for the Service and pod behind one owner's webhooks. It has a port and a certificate of its own,
// so that it fails alone. Its handlers are those of Routes.
type Service struct {
	owner   string
	address string
	routes  *Routes
	server  *http.Server
	first   tls.Certificate

	mu        sync.Mutex
	namespace string
	down      bool
	serving   tls.Certificate
	// trusted is the certificate in the CA bundle.
	trusted tls.Certificate
	// expiry is the virtual time at which serving expired, if it has.
	expiry      time.Time
	connections map[net.Conn]bool
	handshakes  int
}

// Service returns the service of a Webhook's owner, or nil.
func (r *Routes) Service(owner string) *Service {
	s, _ := r.services.Load(owner)
	service, _ := s.(*Service)
	return service
}

func (r *Routes) allServices(yield func(*Service) bool) {
	r.services.Range(func(_, s any) bool { return yield(s.(*Service)) })
}

// Down lists the owners whose services are without a pod.
func (r *Routes) Down() (owners []string) {
	for s := range r.allServices {
		s.mu.Lock()
		if s.down {
			owners = append(owners, s.owner)
		}
		s.mu.Unlock()
	}
	slices.Sort(owners)
	return owners
}

func (r *Routes) open(owner string) (*Service, error) {
	if s := r.Service(owner); s != nil {
		return s, nil
	}
	certificate, err := loopback.NewCertificate(r.host)
	if err != nil {
		return nil, err
	}
	listener, port, err := listenFor(r.host)
	if err != nil {
		return nil, err
	}
	s := &Service{
		owner: owner, address: r.address(port), routes: r, namespace: owner + "-system",
		first: certificate, serving: certificate, trusted: certificate, connections: map[net.Conn]bool{},
	}
	s.server = &http.Server{Handler: r.authenticated(http.HandlerFunc(s.serve)), ConnState: s.track, ErrorLog: log.New(io.Discard, "", 0)}
	// With no protocols offered this is HTTP/1.1, which the API server speaks to real Services too.
	config := &tls.Config{SessionTicketsDisabled: true, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.handshakes++
		return new(s.serving), nil
	}}
	go func() { _ = s.server.Serve(tls.NewListener(listener, config)) }()
	r.services.Store(owner, s)
	return s, nil
}

// Handshakes counts the times that it has shown a certificate.
func (s *Service) Handshakes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.handshakes
}

// SetNamespace names the namespace that errors show the service in.
func (s *Service) SetNamespace(namespace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.namespace = namespace
}

// SetDown says whether the service is without a pod.
func (s *Service) SetDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = down
}

func (s *Service) reference(path string) admissionv1.ServiceReference {
	s.mu.Lock()
	defer s.mu.Unlock()
	return admissionv1.ServiceReference{Namespace: s.namespace, Name: s.owner + "-webhook-service", Path: &path}
}

func (s *Service) clientConfig(path string) admissionv1.WebhookClientConfig {
	s.mu.Lock()
	defer s.mu.Unlock()
	return admissionv1.WebhookClientConfig{URL: new("https://" + s.address + s.routes.secret + path), CABundle: loopback.PEM(s.trusted)}
}

func (s *Service) serve(w http.ResponseWriter, request *http.Request) {
	s.mu.Lock()
	down := s.down
	s.mu.Unlock()
	handler := s.routes.handler(request.URL.Path)
	if down || handler == nil {
		handler = NoEndpoints(s.reference(request.URL.Path))
	}
	handler.ServeHTTP(w, request)
}

func hostOf(service admissionv1.ServiceReference) string {
	return fmt.Sprintf("%s.%s.svc:%d", service.Name, service.Namespace, ptr.Deref(service.Port, 443))
}

// NoEndpoints fails each call with the error that the API server gives for a Service without pods. To close the
// port instead would let another process take it.
func NoEndpoints(service admissionv1.ServiceReference) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		status := apierrors.NewServiceUnavailable(fmt.Sprintf(`Post "https://%s%s?%s": no endpoints available for service %q`,
			hostOf(service), ptr.Deref(service.Path, "/"), request.URL.RawQuery, service.Name)).ErrStatus
		status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
		_, _ = io.Copy(io.Discard, request.Body)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusServiceUnavailable)
		_ = json.NewEncoder(w).Encode(status)
	})
}

func (s *Service) track(connection net.Conn, state http.ConnState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if state == http.StateClosed {
		delete(s.connections, connection)
	} else {
		s.connections[connection] = true
	}
}

// hangUp returns once the API server has let go of its connections, so that its next call meets the present
// certificate, and neither an old one nor a dead connection.
func (s *Service) hangUp(ctx context.Context) error {
	s.mu.Lock()
	open := slices.Collect(maps.Keys(s.connections))
	s.mu.Unlock()
	for _, connection := range open {
		if connection.(*tls.Conn).CloseWrite() != nil {
			_ = connection.Close()
		}
	}
	return poll.Quickly(ctx, ctx, func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if slices.ContainsFunc(open, func(connection net.Conn) bool { return s.connections[connection] }) {
			return fmt.Errorf("the API server stays connected to the webhooks of %s", s.owner)
		}
		return nil
	})
}

var wallTimes = regexp.MustCompile(`current time \S+ is after [\dTZ:+-]+`)

// Reword takes ports, the secret and wall times out of the API server's account of a failed webhook call. It puts
// the name that the Service would have, and virtual times, in their place.
func (r *Routes) Reword(text []byte, now time.Time) []byte {
	text = bytes.ReplaceAll(text, []byte(r.secret), nil)
	for s := range r.allServices {
		address := []byte("//" + s.address + "/")
		if !bytes.Contains(text, address) {
			continue
		}
		text = bytes.ReplaceAll(text, address, []byte("//"+hostOf(s.reference(""))+"/"))
		s.mu.Lock()
		text = wallTimes.ReplaceAll(text, fmt.Appendf(nil, "current time %s is after %s", now.UTC().Format(time.RFC3339), s.expiry.UTC().Format(time.RFC3339)))
		s.mu.Unlock()
	}
	return text
}
