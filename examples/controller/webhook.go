package main

import (
	"context"
	"errors"
	"net/http"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// templateGuard refuses a change to a VSphereVM's template.
type templateGuard struct{}

func (templateGuard) Handle(_ context.Context, request admission.Request) admission.Response {
	var before, after resource
	if err := errors.Join(before.UnmarshalJSON(request.OldObject.Raw), after.UnmarshalJSON(request.Object.Raw)); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if text(&before, "spec", "template") != text(&after, "spec", "template") {
		return admission.Denied("a VM keeps its template")
	}
	return admission.Allowed("")
}
