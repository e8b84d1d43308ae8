package capv

import (
	"context"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	infrav1 "github.com/vrepro/vrepro/fixtures/api/capv"
	"github.com/vrepro/vrepro/internal/sim/component"
)

func serveWebhooks(env *component.Env) {
	thumbprintIsMutable := env.Chooses("thumbprint-edit", "allow")
	serveValidator(env, "vspherevm", func(before, after *infrav1.VSphereVM) *field.Error {
		after.Spec.BiosUUID, after.Spec.BootstrapRef = before.Spec.BiosUUID, before.Spec.BootstrapRef
		after.Spec.Network.Devices = before.Spec.Network.Devices
		if thumbprintIsMutable {
			after.Spec.Thumbprint = before.Spec.Thumbprint
		}
		return forbidChange(before.Spec, after.Spec)
	})
	serveValidator(env, "vspheremachine", func(before, after *infrav1.VSphereMachine) *field.Error {
		after.Spec.ProviderID, after.Spec.Network.Devices = before.Spec.ProviderID, before.Spec.Network.Devices
		return forbidChange(before.Spec, after.Spec)
	})
	serveValidator(env, "vspheremachinetemplate", func(before, after *infrav1.VSphereMachineTemplate) *field.Error {
		if equality.Semantic.DeepEqual(before.Spec.Template.Spec, after.Spec.Template.Spec) {
			return nil
		}
		return field.Invalid(field.NewPath("spec", "template", "spec"), field.OmitValueType{},
			"VSphereMachineTemplate spec.template.spec field is immutable. Please create a new resource instead.")
	})
}

func forbidChange[Spec any](before, after Spec) *field.Error {
	if equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	return field.Forbidden(field.NewPath("spec"), "cannot be modified")
}

// serveValidator answers for the updates of one kind. validate runs outside the scheduler, on copies of its own.
func serveValidator[T any](env *component.Env, kind string, validate func(before, after *T) *field.Error) {
	handler := func(_ context.Context, request admission.Request) admission.Response {
		if request.Operation == admissionv1.Create {
			return admission.Allowed("")
		}
		var before, after T
		if err := json.Unmarshal(request.OldObject.Raw, &before); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		if err := json.Unmarshal(request.Object.Raw, &after); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		problem := validate(&before, &after)
		if problem == nil {
			return admission.Allowed("")
		}
		response := admission.Denied("")
		response.Result = &apierrors.NewInvalid(infrav1.GroupVersion.WithKind(request.Kind.Kind).GroupKind(), request.Name, field.ErrorList{problem}).ErrStatus
		return response
	}
	env.ServeWebhook(component.CAPVWebhookPath(kind), &admission.Webhook{Handler: admission.HandlerFunc(handler)})
}
