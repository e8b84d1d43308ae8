package kube

import (
	"net/http"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/controlplane"
	"github.com/vrepro/vrepro/internal/sim/controlplane/webhooks"
	"github.com/vrepro/vrepro/internal/sim/netfault"
)

// Detached returns an empty mirror with no server behind it. Components can start on it, but not run.
func Detached(scheme *runtime.Scheme) (_ *Mirror, err error) {
	refuse := netfault.Refuse
	plane := &controlplane.Plane{Scheme: scheme, Mapper: meta.NewDefaultRESTMapper(nil), Routes: &webhooks.Routes{}}
	plane.Client, err = client.New(&rest.Config{}, client.Options{
		HTTPClient: &http.Client{Transport: faultyTransport{meeting: &refuse}}, Scheme: scheme, Mapper: plane.Mapper,
	})
	return &Mirror{follower: &follower{plane: plane, api: plane.Client, links: map[string]*Link{}}}, err
}
