package loopback

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestRelayKeepsItsAddressThroughFailures(t *testing.T) {
	server, err := Serve(http.NotFoundHandler())
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	relay, err := NewRelay()
	if err != nil {
		t.Fatal(err)
	}
	defer relay.Close()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(server.CA)
	forward := func() error { return relay.Forward(strings.TrimPrefix(server.URL, "https://")) }
	for _, tc := range []struct {
		change func() error
		want   string
	}{
		{forward, ""},
		{func() error { relay.Refuse(); return nil }, "connection refused"},
		{func() error { return relay.Expire(func() time.Time { return time.Now().Add(-time.Hour) }) }, "certificate has expired"},
		{forward, ""},
	} {
		if err := tc.change(); err != nil {
			t.Fatal(err)
		}
		connection, err := tls.Dial("tcp", relay.Address, &tls.Config{RootCAs: roots})
		if err == nil {
			_ = connection.Close()
		}
		if (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
			t.Errorf("got %v, want %q", err, tc.want)
		}
	}
}
