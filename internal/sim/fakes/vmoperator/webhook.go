package vmoperator

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/vrepro/vrepro/fixtures/api/vmop"
	"github.com/vrepro/vrepro/internal/sim/component"
)

const minHardwareVersionForPVC = 13

// validator is the validating webhook. It runs outside the scheduler, so it holds nothing that changes.
type validator struct {
	reader        client.Reader
	decoder       admission.Decoder
	log           logr.Logger
	fetchesImages bool
}

func newValidator(env *component.Env) validator {
	return validator{
		reader:        env.APIReader(),
		decoder:       admission.NewDecoder(env.Client.Scheme()),
		log:           env.Log.WithName(component.VirtualMachineWebhookName),
		fetchesImages: env.Chooses("webhook-needs-image", "with-volumes"),
	}
}

// Handle implements admission.Handler.
func (v validator) Handle(ctx context.Context, request admission.Request) admission.Response {
	var vm, old vmop.VirtualMachine
	if err := v.decoder.Decode(request, &vm); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	var problems field.ErrorList
	switch {
	case request.Operation == admissionv1.Create:
		problems = v.validateImage(ctx, &vm)
	case vm.DeletionTimestamp != nil:
		return admission.Allowed("")
	default:
		if err := v.decoder.DecodeRaw(request.OldObject, &old); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		problems = validateImmutable(&vm, &old)
	}
	if problems = append(problems, v.validateVolumes(ctx, &vm)...); len(problems) > 0 {
		return v.deny(request, problems)
	}
	return admission.Allowed("")
}

func (v validator) deny(request admission.Request, problems field.ErrorList) admission.Response {
	texts := make([]string, len(problems))
	for i, problem := range problems {
		texts[i] = problem.Error()
	}
	reason := strings.Join(texts, ", ")
	// As a value the reason's quotes would be escaped, and a search for the client's error would miss it.
	v.log.Info(`validation denied reason="`+reason+`"`, "namespace", request.Namespace, "name", request.Name)
	return admission.Errored(http.StatusUnprocessableEntity, errors.New(reason))
}

func (v validator) validateImage(ctx context.Context, vm *vmop.VirtualMachine) field.ErrorList {
	if metadata := vm.Spec.VMMetadata; !v.fetchesImages || metadata != nil && metadata.Transport == vmop.VirtualMachineMetadataCloudInitTransport {
		return nil
	}
	if _, err := v.fetchImage(ctx, vm.Spec.ImageName); err != nil {
		return invalidImage(vm, err.Error())
	}
	return nil
}

// validateVolumes looks only at the new object, whatever the write changes.
func (v validator) validateVolumes(ctx context.Context, vm *vmop.VirtualMachine) field.ErrorList {
	if !v.fetchesImages || len(claimVolumes(vm)) == 0 {
		return nil
	}
	image, err := v.fetchImage(ctx, vm.Spec.ImageName)
	if err != nil {
		return invalidImage(vm, "error validating image hardware version for PVC: "+err.Error())
	}
	if version := image.Spec.HardwareVersion; version != 0 && version < minHardwareVersionForPVC {
		return invalidImage(vm, fmt.Sprintf("unsupported hardware version %d: a PVC needs at least %d", version, minHardwareVersionForPVC))
	}
	return nil
}

func (v validator) fetchImage(ctx context.Context, name string) (*vmop.VirtualMachineImage, error) {
	image := &vmop.VirtualMachineImage{}
	err := v.reader.Get(ctx, client.ObjectKey{Name: name}, image)
	if apierrors.IsNotFound(err) {
		// Upstream reads from a cache, whose error names the kind and not the resource.
		err = apierrors.NewNotFound(schema.GroupResource{Group: vmop.GroupVersion.Group, Resource: "VirtualMachineImage"}, name)
	}
	return image, err
}

func invalidImage(vm *vmop.VirtualMachine, detail string) field.ErrorList {
	return field.ErrorList{field.Invalid(field.NewPath("spec", "imageName"), vm.Spec.ImageName, detail)}
}

func validateImmutable(vm, old *vmop.VirtualMachine) field.ErrorList {
	spec := field.NewPath("spec")
	return slices.Concat(
		validation.ValidateImmutableField(vm.Spec.ImageName, old.Spec.ImageName, spec.Child("imageName")),
		validation.ValidateImmutableField(vm.Spec.ClassName, old.Spec.ClassName, spec.Child("className")),
		validation.ValidateImmutableField(vm.Spec.StorageClass, old.Spec.StorageClass, spec.Child("storageClass")),
	)
}
