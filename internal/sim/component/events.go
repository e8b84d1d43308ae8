package component

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/loopback"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

// client-go's recorder lets a burst of events through, and then one in each refill period. Here the burst is
// shorter and the period longer, to save writes.
const (
	eventBurst  = 5
	eventRefill = 30 * time.Minute
)

// Event records an event about an object in the component's own cluster, or counts a repeat. As upstream, a
// failure to record is only logged.
func (e *Env) Event(ctx context.Context, source string, object client.Object, eventType, reason, message string) {
	kind := e.Client.KindOf(object)
	identity := fnv.New64a()
	fmt.Fprint(identity, source, kind.Kind, object.GetCreationTimestamp().Unix(), reason, loopback.MaskThumbprints(message))
	namespace := cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)
	name := fmt.Sprintf("%s.%016x", object.GetName(), identity.Sum64())
	now := metav1.NewTime(e.Now())

	var err error
	// A recorder remembers its events, and needs no cache.
	if event := kube.Find[corev1.Event](e.Client.Live(), namespace, name); event == nil {
		err = e.Client.Create(ctx, &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
			InvolvedObject: corev1.ObjectReference{
				APIVersion: kind.GroupVersion().String(), Kind: kind.Kind,
				Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
			},
			Source: corev1.EventSource{Component: source},
			Type:   eventType, Reason: reason, Message: message,
			Count: 1, FirstTimestamp: now, LastTimestamp: now,
		})
	} else if event.Count < eventBurst || e.Since(event.LastTimestamp.Time) >= eventRefill {
		event.Count, event.LastTimestamp = event.Count+1, now
		err = e.Client.Live().Save(ctx, event)
	}
	if err != nil {
		e.Log.Error(err, "Server rejected event", "reason", reason)
	}
}
