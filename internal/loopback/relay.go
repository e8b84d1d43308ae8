package loopback

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"strconv"
	"time"
)

// Relay is one address on 127.0.0.1 for a server that can move or fail. It begins by refusing connections, and each change
// ends those that are open. It is not safe for concurrent use.
type Relay struct {
	// Address is a host and a port.
	Address string

	reservation io.Closer
	target      string
	stop        func()
}

// NewRelay reserves an address.
func NewRelay() (*Relay, error) {
	port, reservation, err := ReservePort()
	if err != nil {
		return nil, err
	}
	return &Relay{Address: net.JoinHostPort("127.0.0.1", strconv.Itoa(port)), reservation: reservation, stop: func() {}}, nil
}

// Forward passes connections on to a host and port.
func (r *Relay) Forward(target string) error {
	if r.target == target {
		return nil
	}
	err := r.listen(func(client net.Conn) {
		server, err := net.Dial("tcp", target)
		if err != nil {
			return
		}
		go func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		_, _ = io.Copy(client, server)
	})
	if err == nil {
		r.target = target
	}
	return err
}

// Expire shows clients a certificate that expired at the time that notAfter gives, which must be safe for concurrent use.
// Go reports that before it looks for the issuer.
func (r *Relay) Expire(notAfter func() time.Time) error {
	return r.listen(func(client net.Conn) {
		if certificate, err := Issue(tls.Certificate{}, notAfter()); err == nil {
			_ = tls.Server(client, &tls.Config{Certificates: []tls.Certificate{certificate}}).Handshake()
		}
	})
}

// Refuse stops listening.
func (r *Relay) Refuse() {
	r.stop()
	r.target = ""
}

// Close gives the address up.
func (r *Relay) Close() {
	r.Refuse()
	_ = r.reservation.Close()
}

func (r *Relay) listen(serve func(net.Conn)) error {
	r.Refuse()
	listener, err := net.Listen("tcp", r.Address)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	r.stop = func() { _ = listener.Close(); cancel() }
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				hangUp := func() { _ = client.Close() }
				defer hangUp()
				defer context.AfterFunc(ctx, hangUp)()
				serve(client)
			}()
		}
	}()
	return nil
}
