// This file is added to package net. It keeps every socket on loopback, and shows the agent each dial.

package net

import (
	"context"
	"errors"
	"internal/strconv"
	"syscall"
)

// usualWebhookPort is controller-runtime's, for which a program may have no flag.
const usualWebhookPort = 9443

// AroundDial stands around every dial of every Dialer.
var AroundDial = func(_ context.Context, dial func() (Conn, error)) (Conn, error) { return dial() }

func (d *Dialer) DialContext(ctx context.Context, network, address string) (Conn, error) {
	return AroundDial(ctx, func() (Conn, error) { return d.dialContext(ctx, network, address) })
}

// confine returns the address to bind. The rest of 127.0.0.0/8 belongs to simulated nodes and services.
func confine(mode string, local, remote sockaddr) (sockaddr, error) {
	home := IPv4(127, 0, 0, 1)
	isHome := func(ip IP) bool { return ip.Equal(home) || ip.Equal(IPv6loopback) }
	var ip IP
	if mode == "dial" {
		switch address := remote.(type) {
		case *TCPAddr:
			ip = address.IP
		case *UDPAddr:
			ip = address.IP
		}
		if !remote.isWildcard() && !isHome(ip) {
			return nil, errors.New("vrepro lets a program dial only 127.0.0.1")
		}
		return local, nil
	}
	switch address := local.(type) {
	case *TCPAddr:
		bound := TCPAddr{IP: home, Port: address.Port}
		if isHome(address.IP) {
			bound.IP = address.IP
		}
		if port, ok := syscall.Getenv("VREPRO_WEBHOOK_PORT"); ok && bound.Port == usualWebhookPort {
			bound.Port, _ = strconv.Atoi(port)
		}
		return &bound, nil
	case *UDPAddr:
		if isHome(address.IP) {
			return local, nil
		}
		return &UDPAddr{IP: home, Port: address.Port}, nil
	}
	return nil, errors.New("vrepro lets a program listen only for TCP and UDP")
}
