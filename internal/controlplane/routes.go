package controlplane

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"

	"github.com/vrepro/vrepro/internal/loopback"
)

// Routes is an HTTPS server whose handlers come and go while the plane lives.
type Routes struct {
	server      *http.Server
	port        int
	certificate []byte
	// handlers maps a path's first segment to a *http.Handler.
	handlers sync.Map
	// services maps a name to its *Service.
	services sync.Map
}

func serveRoutes() (*Routes, error) {
	certificate, err := loopback.NewCertificate()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Routes{port: listener.Addr().(*net.TCPAddr).Port, certificate: loopback.PEM(certificate)}
	r.server = &http.Server{
		Handler:   http.HandlerFunc(r.dispatch),
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}},
		ErrorLog:  log.New(io.Discard, "", 0),
	}
	go func() { _ = r.server.ServeTLS(listener, "", "") }()
	return r, nil
}

// Handle serves path, which has one segment, and all below it. It replaces any earlier handler.
func (r *Routes) Handle(path string, handler http.Handler) (remove func()) {
	r.handlers.Store(path, &handler)
	return func() { r.handlers.CompareAndDelete(path, &handler) }
}

func (r *Routes) dispatch(w http.ResponseWriter, request *http.Request) {
	if handler := r.handler(request.URL.Path); handler != nil {
		handler.ServeHTTP(w, request)
		return
	}
	http.Error(w, "no endpoints available", http.StatusServiceUnavailable)
}

func (r *Routes) handler(path string) http.Handler {
	segment, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	if handler, ok := r.handlers.Load("/" + segment); ok {
		return *handler.(*http.Handler)
	}
	return nil
}

func (r *Routes) url(path string) *string {
	return new(fmt.Sprintf("https://127.0.0.1:%d%s", r.port, path))
}

func (r *Routes) close() {
	_ = r.server.Close()
	for s := range r.allServices {
		_ = s.server.Close()
	}
}
