// Package apiproxy is a real process's way to an API server: a proxy that can fail, and that sees when it is busy.
package apiproxy

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/vrepro/vrepro/internal/loopback"
	"github.com/vrepro/vrepro/internal/sim/netfault"
	"github.com/vrepro/vrepro/internal/worldclock"
)

// Options configure a Proxy.
type Options struct {
	// Server is reached through Transport, which has the credentials.
	Server    string
	Transport http.RoundTripper
	// Disguise may be nil.
	Disguise *Disguise
	// Requests and Objects are set for a process on the world's clock.
	Requests *worldclock.Requests
	Objects  *Objects
	// Lag may be nil.
	Lag *Lag
	// Pods, if set, answers port-forwards.
	Pods Pods
}

// Traffic is what has crossed a link.
type Traffic struct {
	Requests, Watches, Writes int
	// Failed are the requests that met a fault.
	Failed int
	// InFlight leaves out watches and held requests.
	InFlight int
	Last     time.Time
	// Unserved are the resources that were asked for, and that the API server does not have.
	Unserved []string
}

// Proxy is safe for concurrent use.
type Proxy struct {
	// Kubeconfig leads to the link, and has its token.
	Kubeconfig []byte
	// Lag is that of the Options.
	Lag *Lag

	token    string
	server   *loopback.Server
	proxy    *httputil.ReverseProxy
	disguise *Disguise
	requests *worldclock.Requests
	objects  *Objects
	pods     Pods

	mu        sync.Mutex
	condition netfault.Condition
	holding   bool
	traffic   Traffic
	// changed is closed and replaced when the condition or holding changes.
	changed chan struct{}
	// up ends when the link goes down, and takes the open requests with it.
	up  context.Context
	cut context.CancelFunc
}

// Open listens on 127.0.0.1.
func Open(options Options) (*Proxy, error) {
	target, err := url.Parse(options.Server)
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		token: rand.Text(), disguise: options.Disguise, requests: options.Requests, objects: options.Objects,
		Lag: options.Lag, pods: options.Pods, condition: netfault.Healthy, changed: make(chan struct{}),
	}
	p.up, p.cut = context.WithCancel(context.Background())
	p.proxy = &httputil.ReverseProxy{
		Transport: options.Transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Authorization")
			r.Out.Header.Del("Accept-Encoding")
			// Answers are edited as JSON, which every client of Kubernetes also reads.
			r.Out.Header.Set("Accept", strings.ReplaceAll(r.In.Header.Get("Accept"), runtime.ContentTypeProtobuf, runtime.ContentTypeJSON))
		},
		ModifyResponse: func(r *http.Response) error {
			p.edit(r)
			r.Body = watched{r.Body, p}
			return nil
		},
	}
	if p.server, err = loopback.Serve(http.HandlerFunc(p.serve)); err != nil {
		return nil, err
	}
	// The token admits the process. KubeadmControlPlane insists on a certificate too, to see when that expires.
	certificate, err := loopback.NewCertificate()
	if err != nil {
		p.Close()
		return nil, err
	}
	key, _ := loopback.KeyPEM(certificate) // It has just been made.
	const name = "vrepro"
	p.Kubeconfig, err = clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: p.server.URL, CertificateAuthorityData: p.server.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: p.token, ClientCertificateData: loopback.PEM(certificate), ClientKeyData: key}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close ends every request.
func (p *Proxy) Close() { p.server.Close() }

func (p *Proxy) change(edit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit()
	close(p.changed)
	p.changed = make(chan struct{})
}

// Set changes how requests are treated. A link that goes down ends its watches.
func (p *Proxy) Set(condition netfault.Condition) {
	p.change(func() {
		if p.condition = condition; condition.Down() {
			p.cut()
			p.up, p.cut = context.WithCancel(context.Background())
		}
	})
}

// Expire is loopback.Server's.
func (p *Proxy) Expire(at *time.Time) { p.server.Expire(at) }

// Condition returns how requests are treated.
func (p *Proxy) Condition() netfault.Condition {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.condition
}

// HoldWrites makes writes wait, or lets them go on.
func (p *Proxy) HoldWrites(hold bool) { p.change(func() { p.holding = hold }) }

// Traffic returns the counts so far.
func (p *Proxy) Traffic() Traffic {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.traffic
}

func (p *Proxy) note(edit func(*Traffic)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit(&p.traffic)
	p.traffic.Last = time.Now()
}

func isWatch(r *http.Request) bool {
	watch := r.URL.Query().Get("watch")
	return watch == "true" || watch == "1"
}

// isWrite leaves out what a webhook may send while it answers, because a held call would block the caller.
func isWrite(r *http.Request) bool {
	return r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") && !strings.HasSuffix(r.URL.Path, "reviews") && !isPortForward(r)
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+p.token)) != 1 {
		http.Error(w, "Unauthorized", http.StatusUnauthorized)
		return
	}
	p.requests.Note(r)
	defer p.requests.Note(r)
	if p.disguise.request(r) != nil {
		panic(http.ErrAbortHandler)
	}
	if p.disguise.hides(r) {
		http.NotFound(w, r)
		return
	}
	condition, up := p.admit(r)
	switch condition {
	case netfault.Unavailable:
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	case netfault.Refuse, netfault.Reset:
		panic(http.ErrAbortHandler)
	}
	if isWrite(r) {
		p.note(func(t *Traffic) { t.Writes++ })
	}
	if isWatch(r) {
		p.note(func(t *Traffic) { t.Requests++; t.Watches++ })
	} else {
		p.note(func(t *Traffic) { t.Requests++; t.InFlight++ })
		defer p.note(func(t *Traffic) { t.InFlight-- })
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(up, cancel)()
	if p.pods != nil && isPortForward(r) {
		p.pods.forward(ctx, w, r)
		return
	}
	ctx = context.WithValue(ctx, upKey{}, up)
	if condition == netfault.LoseReply {
		p.proxy.ServeHTTP(discarded{}, r.WithContext(ctx))
		panic(http.ErrAbortHandler)
	}
	p.proxy.ServeHTTP(w, r.WithContext(ctx))
}

// admit waits while the request is held, and returns the condition that it meets.
func (p *Proxy) admit(r *http.Request) (netfault.Condition, context.Context) {
	for {
		p.mu.Lock()
		condition, up, changed, held := p.condition, p.up, p.changed, p.holding && isWrite(r)
		if condition == netfault.LoseReply {
			if isWrite(r) && !held {
				p.condition = netfault.Healthy
			} else {
				condition = netfault.Healthy
			}
		}
		if condition != netfault.Healthy {
			p.traffic.Failed++
		}
		p.mu.Unlock()
		if !held && condition != netfault.Hang {
			return condition, up
		}
		release := p.requests.Hold(r, func(int) bool { return p.Condition() == netfault.Hang })
		select {
		case <-changed:
		case <-r.Context().Done():
		}
		if release(); r.Context().Err() != nil {
			return netfault.Refuse, up
		}
	}
}

// watched counts each part of a reply as traffic.
type watched struct {
	io.ReadCloser
	proxy *Proxy
}

func (w watched) Read(data []byte) (int, error) {
	defer w.proxy.note(func(*Traffic) {})
	return w.ReadCloser.Read(data)
}

type discarded struct{}

func (discarded) Header() http.Header            { return http.Header{} }
func (discarded) Write(data []byte) (int, error) { return len(data), nil }
func (discarded) WriteHeader(int)                {}
