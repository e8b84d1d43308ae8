package apiproxy

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/onsi/gomega"

	"github.com/vrepro/vrepro/internal/sim/controlplane/apipath"
	"github.com/vrepro/vrepro/internal/worldclock"
)

func TestTheReplyToAWriteThatHasLandedWaitsForTheWorld(t *testing.T) {
	g := gomega.NewWithT(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("conflict") {
			w.WriteHeader(http.StatusConflict)
		}
	}))
	defer server.Close()
	requests, landed, seen := worldclock.NewRequests(), make(chan string, 3), make(chan struct{})
	writes := Writes{Next: server.Client().Transport, Requests: requests, Sending: func(target apipath.Target) func() <-chan struct{} {
		return func() <-chan struct{} {
			landed <- target.Name
			return seen
		}
	}}
	send := func(method, name string) error {
		request, _ := http.NewRequest(method, server.URL+"/api/v1/nodes/"+name, nil)
		request.Header.Set("Vrepro-Request", name)
		response, err := writes.RoundTrip(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	g.Expect(send(http.MethodGet, "read")).To(gomega.Succeed())
	g.Expect(send(http.MethodPut, "refused?conflict")).To(gomega.Succeed())
	g.Expect(landed).To(gomega.BeEmpty())

	replied := make(chan error, 1)
	go func() { replied <- send(http.MethodPut, "written") }()
	held := func() bool { return requests.AllHeld([]string{"written:0"}) }
	g.Eventually(held).Should(gomega.BeTrue())
	g.Expect(landed).To(gomega.Receive(gomega.Equal("written")))
	g.Expect(replied).To(gomega.BeEmpty())
	close(seen)
	g.Expect(held()).To(gomega.BeFalse())
	g.Expect(<-replied).To(gomega.Succeed())
}
