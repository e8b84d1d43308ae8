package loopback

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
)

// ReservePort returns a free TCP port for another process to listen on, and keeps other callers off it, in any
// process, until the reservation is closed. It draws from below the range that the kernel hands out, so that no
// connection takes the port meanwhile. The reservation is the UDP port of the same number.
func ReservePort() (port int, reservation io.Closer, err error) {
	const first, count, tries = 12_000, 18_000, 100
	for range tries {
		port = first + rand.IntN(count)
		if reservation, err = reserve(port); err == nil {
			return port, reservation, nil
		}
	}
	return 0, nil, fmt.Errorf("finding a free port: %w", err)
}

func reserve(port int) (io.Closer, error) {
	address := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
	reservation, err := net.ListenPacket("udp", address)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		_ = reservation.Close()
		return nil, err
	}
	return reservation, listener.Close()
}
