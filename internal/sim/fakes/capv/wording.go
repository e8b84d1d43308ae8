package capv

import (
	"fmt"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/vrepro/vrepro/fixtures/api/capv"
	"github.com/vrepro/vrepro/internal/sim/component"
)

// The releases from which on it says the same in another way.
const (
	releaseNewWording = "v1.9.0"
	releaseV1Beta2    = "v1.13.0"
)

// worded picks the running release's text.
func worded(env *component.Env, older, newer string) string {
	if env.Before(releaseNewWording) {
		return older
	}
	return newer
}

// controllerLog has the object in the logger's name in the older releases, and in its values in the newer.
func controllerLog(env *component.Env, controller string, object client.Object) logr.Logger {
	if env.Before(releaseNewWording) {
		return env.Log.WithName("capv-controller-manager/" + controller + "-controller/" + client.ObjectKeyFromObject(object).String())
	}
	return env.Log.WithValues("controller", controller, "namespace", object.GetNamespace(), "name", object.GetName())
}

// fullName names an object as upstream's errors do.
func fullName(kind string, object client.Object) string {
	return fmt.Sprintf("%s %s", infrav1.GroupVersion.WithKind(kind), client.ObjectKeyFromObject(object))
}

func (p *vmPass) String() string { return fullName("VSphereVM", p.vm) }

func (p *vmPass) words(older, newer string) string { return worded(p.env, older, newer) }

// sessionError says at which stage a login failed. The older releases return the cause alone.
func sessionError(env *component.Env, stage string, err error) error {
	return fmt.Errorf("%s%w", worded(env, "", "failed to create vCenter session: "+stage+": "), err)
}
