package apiproxy

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/vrepro/vrepro/internal/sim/controlplane/apipath"
)

// Pods returns what serves a connection to a pod, whatever its port, or else why there can be none.
type Pods func(pod types.NamespacedName) (serve func(net.Conn), refusal *apierrors.StatusError)

func isPortForward(r *http.Request) bool {
	return apipath.Parse(r.URL.Path).Subresource == "portforward"
}

// forward stands in for the API server and the kubelet. It speaks only SPDY, to which clients fall back.
func (pods Pods) forward(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	target := apipath.Parse(r.URL.Path)
	serve, refusal := pods(types.NamespacedName{Namespace: target.Namespace, Name: target.Name})
	if refusal != nil {
		status := refusal.Status()
		status.APIVersion, status.Kind = "v1", "Status"
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		w.WriteHeader(int(status.Code))
		_ = json.NewEncoder(w).Encode(status)
		return
	}
	if _, err := httpstream.Handshake(r, w, []string{"portforward.k8s.io"}); err != nil {
		return // It has answered.
	}
	tunnel := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, accepted <-chan struct{}) error {
		if stream.Headers().Get(corev1.StreamType) == corev1.StreamTypeData {
			go connect(stream, accepted, serve)
		}
		return nil
	})
	if tunnel == nil {
		return
	}
	select {
	case <-tunnel.CloseChan():
	case <-ctx.Done():
	}
	_ = tunnel.Close()
}

func connect(stream httpstream.Stream, accepted <-chan struct{}, serve func(net.Conn)) {
	<-accepted
	near, far := net.Pipe()
	go func() {
		_, _ = io.Copy(near, stream)
		_ = near.Close()
		// A stream that nobody reads holds up its tunnel.
		_, _ = io.Copy(io.Discard, stream)
	}()
	go func() {
		serve(far)
		_ = far.Close()
	}()
	_, _ = io.Copy(stream, near)
	_ = stream.Close()
}
