package vcenter_test

import (
	"net/http"
	"testing"

	"github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/vapi/library"

	"github.com/vrepro/vrepro/internal/sim/vcenter/callfault"
)

func TestAFaultThatDeniesTheSessionEndsIt(t *testing.T) {
	w := start(t, sample())
	client, other := w.login(w.link), w.login(w.link)
	libraries := library.NewManager(w.loginREST(client))

	check(t, w.AddCallFault(callfault.Spec{Method: "CurrentTime", Effect: callfault.Fail, Fault: "NotAuthenticated", Times: 1}))
	wantError(t, w.ping(client), "not authenticated")
	wantEqual(t, w.Sessions(), 2)
	check(t, w.ping(other))
	check(t, session.NewManager(client).Login(t.Context(), credentials()))
	check(t, w.ping(client))

	check(t, w.AddCallFault(callfault.Spec{Method: "GET *", Effect: callfault.Fail, Status: http.StatusUnauthorized, Times: 1}))
	for range 2 {
		_, err := libraries.ListLibraries(t.Context())
		wantError(t, err, "401")
	}
	wantEqual(t, w.Sessions(), 2)
}
