package kube

import (
	"bytes"
	"crypto/rand"
	"crypto/subtle"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/vrepro/vrepro/internal/loopback"
	"github.com/vrepro/vrepro/internal/sim/controlplane/apipath"
	"github.com/vrepro/vrepro/internal/sim/controlplane/webhooks"
)

// hostProxy is how detectors, fixes and a lab's kubectl reach a host cluster. Its answers are those of a hostView, in
// JSON. It also serves the logs of pods that have no kubelet.
type hostProxy struct {
	*follower
	config *rest.Config
	server *loopback.Server
	proxy  *httputil.ReverseProxy
	// records maps a key to its *Record, for use outside the scheduler.
	records sync.Map
}

func serveHostProxy(m *follower) (*hostProxy, error) {
	upstream, _, err := rest.DefaultServerUrlFor(m.plane.Config)
	if err != nil {
		return nil, err
	}
	p := &hostProxy{follower: m, config: &rest.Config{
		BearerToken: rand.Text(), QPS: -1, WarningHandler: rest.NoWarnings{},
		ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeJSON},
	}}
	p.proxy = &httputil.ReverseProxy{
		Transport: m.plane.HTTP.Transport, ModifyResponse: p.present, ErrorLog: log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, err.Error(), http.StatusBadGateway)
		},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(upstream)
			r.Out.Header.Del("Authorization")
			r.Out.Header.Del("Accept-Encoding")
			if apipath.Parse(r.In.URL.Path).Resource != "" && !strings.HasPrefix(r.In.Header.Get("Accept"), runtime.ContentTypeJSON+";as=Table;") {
				r.Out.Header.Set("Accept", runtime.ContentTypeJSON)
			}
		},
	}
	if p.server, err = loopback.Serve(p); err != nil {
		return nil, err
	}
	p.config.Host, p.config.CAData = p.server.URL, p.server.CA
	return p, nil
}

func (p *hostProxy) close() { p.server.Close() }

// ahead is stored time minus the time that outsiders see.
func (p *hostProxy) ahead() time.Duration { return time.Duration(p.offset.Load() - p.shown.Load()) }

func (p *hostProxy) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if subtle.ConstantTimeCompare([]byte(request.Header.Get("Authorization")), []byte("Bearer "+p.config.BearerToken)) != 1 {
		http.Error(w, "Unauthorized", http.StatusUnauthorized)
		return
	}
	target, query := apipath.Parse(request.URL.Path), request.URL.Query()
	switch {
	case target.Resource == "pods" && target.Subresource == "log":
		request.URL.Path = path.Join(webhooks.LogsPath, target.Namespace, target.Name, query.Get("container"))
		p.plane.Routes.ServeHTTP(w, request)
		return
	case request.Method != http.MethodGet:
		body, err := shiftBody(request.Body, p.ahead())
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
	}
	p.proxy.ServeHTTP(w, request)
}

func (p *hostProxy) present(response *http.Response) error {
	view := &hostView{hostProxy: p, target: apipath.Parse(response.Request.URL.Path), ageColumn: -1}
	if response.Request.Method != http.MethodGet {
		p.watches.noteWrite(view.target.GroupResource())
	}
	if view.target.Resource == "" || response.StatusCode >= http.StatusMultipleChoices {
		return nil
	}
	if watching, _ := strconv.ParseBool(response.Request.URL.Query().Get("watch")); watching {
		response.Body = view.stream(response.Body)
		return nil
	}
	defer func(body io.Closer) { _ = body.Close() }(response.Body)
	body, err := io.ReadAll(response.Body)
	if err == nil {
		body, _, err = view.show(body)
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	response.Header.Set("Content-Length", strconv.Itoa(len(body)))
	return err
}
