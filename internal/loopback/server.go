package loopback

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"sync/atomic"
	"time"
)

// Server serves HTTPS on a free port of 127.0.0.1, with a certificate of its own.
type Server struct {
	URL string
	// CA is the certificate, as PEM.
	CA []byte

	server *http.Server
	// expiry is set while the certificate is to look expired.
	expiry atomic.Pointer[time.Time]
}

// Serve speaks HTTP/1.1 only, in which a failed request takes its connection with it.
func Serve(handler http.Handler) (*Server, error) {
	certificate, err := NewCertificate()
	if err != nil {
		return nil, err
	}
	s := &Server{CA: PEM(certificate), server: &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0), ReadHeaderTimeout: time.Minute}}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		if expiry := s.expiry.Load(); expiry != nil {
			expired, err := Issue(certificate, *expiry)
			return &expired, err
		}
		return &certificate, nil
	}})
	if err != nil {
		return nil, err
	}
	s.URL = "https://" + listener.Addr().String()
	go func() { _ = s.server.Serve(listener) }()
	return s, nil
}

// Expire shows new clients a certificate that expires at that time, or with nil the lasting one again.
func (s *Server) Expire(at *time.Time) { s.expiry.Store(at) }

// Close ends every request.
func (s *Server) Close() { _ = s.server.Close() }
