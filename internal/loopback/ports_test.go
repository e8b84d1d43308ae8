package loopback

import (
	"fmt"
	"net"
	"testing"
)

func TestAReservedPortIsFreeForItsOwnerAlone(t *testing.T) {
	port, reservation, err := ReservePort()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := reserve(port); err == nil {
		t.Error("it can be reserved twice")
	}
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	if err := reservation.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := reserve(port); err == nil {
		t.Error("it can be reserved while it is in use")
	}
}
