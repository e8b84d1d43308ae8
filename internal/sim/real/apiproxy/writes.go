package apiproxy

import (
	"net/http"

	"github.com/vrepro/vrepro/internal/sim/controlplane/apipath"
	"github.com/vrepro/vrepro/internal/worldclock"
)

// Writes is a transport that lets the world look at a write that has landed, before the writer hears of it.
type Writes struct {
	Next     http.RoundTripper
	Requests *worldclock.Requests
	// Sending is called before each write. If it returns a function, that is called once the write has landed, and the
	// reply is held back until the channel that it gives is closed.
	Sending func(apipath.Target) (landed func() <-chan struct{})
}

// RoundTrip implements http.RoundTripper.
func (w Writes) RoundTrip(r *http.Request) (*http.Response, error) {
	var landed func() <-chan struct{}
	if isWrite(r) {
		landed = w.Sending(apipath.Parse(r.URL.Path))
	}
	response, err := w.Next.RoundTrip(r)
	if landed == nil || err != nil || response.StatusCode < http.StatusOK || response.StatusCode >= http.StatusMultipleChoices {
		return response, err
	}
	seen := landed()
	defer w.Requests.Hold(r, func(int) bool {
		select {
		case <-seen:
			return false
		default:
			return true
		}
	})()
	select {
	case <-seen:
	case <-r.Context().Done():
	}
	return response, nil
}
