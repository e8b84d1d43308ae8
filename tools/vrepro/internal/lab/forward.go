package lab

import (
	"io"
	"net"
	"sync/atomic"
)

// forwarder gives vCenter one address for the lab's whole life, although each reset builds a new vCenter.
type forwarder struct {
	listener net.Listener
	target   atomic.Pointer[string]
}

func newForwarder() (*forwarder, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	f := &forwarder{listener: listener}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go f.forward(client)
		}
	}()
	return f, nil
}

func (f *forwarder) forward(client net.Conn) {
	defer func() { _ = client.Close() }()
	target := f.target.Load()
	if target == nil {
		return
	}
	server, err := net.Dial("tcp", *target)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}
