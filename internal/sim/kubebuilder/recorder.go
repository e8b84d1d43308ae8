package kubebuilder

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/reference"
)

// recorder is that of the core events API.
type recorder struct {
	manager *manager
	source  string
}

// Event writes in a step of its own, since a real recorder does not make its caller wait.
func (r recorder) Event(object runtime.Object, eventType, reason, message string) {
	env := r.manager.env
	about, err := reference.GetReference(r.manager.GetScheme(), object)
	if err != nil {
		env.Log.Error(err, "Could not construct reference, will not report event", "reason", reason)
		return
	}
	subject := &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: about.APIVersion, Kind: about.Kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: about.Namespace, Name: about.Name, UID: about.UID},
	}
	env.Go("event", func(ctx context.Context) { env.Event(ctx, r.source, subject, eventType, reason, message) })
}

func (r recorder) Eventf(object runtime.Object, eventType, reason, format string, arguments ...any) {
	r.Event(object, eventType, reason, fmt.Sprintf(format, arguments...))
}

func (r recorder) AnnotatedEventf(object runtime.Object, _ map[string]string, eventType, reason, format string, arguments ...any) {
	r.Eventf(object, eventType, reason, format, arguments...)
}

// eventsRecorder is that of events.k8s.io. It leaves out the related object and the action.
type eventsRecorder struct{ core recorder }

func (r eventsRecorder) Eventf(regarding, _ runtime.Object, eventType, reason, _, note string, arguments ...any) {
	r.core.Eventf(regarding, eventType, reason, note, arguments...)
}
