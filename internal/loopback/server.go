package loopback

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"time"
)

// Server serves HTTPS on a free port of 127.0.0.1, with a certificate of its own.
type Server struct {
	URL string
	// CA is the certificate, as PEM.
	CA []byte

	server *http.Server
}

// Serve speaks HTTP/1.1 only, in which a failed request takes its connection with it.
func Serve(handler http.Handler) (*Server, error) {
	certificate, err := NewCertificate()
	if err != nil {
		return nil, err
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{certificate}})
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	return &Server{URL: "https://" + listener.Addr().String(), CA: PEM(certificate), server: server}, nil
}

// Close ends every request.
func (s *Server) Close() { _ = s.server.Close() }
