package apiproxy

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/netfault"
	"github.com/vrepro/vrepro/internal/worldclock"
)

// handClock moves only when it is told to.
type handClock struct {
	mu      sync.Mutex
	elapsed atomic.Int64
	timers  map[time.Time]func()
}

func (c *handClock) now() time.Time { return noon().Add(time.Duration(c.elapsed.Load())) }

func (c *handClock) at(t time.Time, f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timers[t] = f
}

// advance fires only a timer of exactly the new time.
func (c *handClock) advance(d time.Duration) {
	c.elapsed.Add(int64(d))
	c.mu.Lock()
	fire := c.timers[c.now()]
	c.mu.Unlock()
	if fire != nil {
		fire()
	}
}

func TestALagDelaysEachEventFromItsOwnTime(t *testing.T) {
	g, events := gomega.NewWithT(t), make(chan string)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		for http.NewResponseController(w).Flush() == nil {
			select {
			case line := <-events:
				fmt.Fprint(w, line)
			case <-request.Context().Done():
				return
			}
		}
	}))
	defer server.Close()
	clock, requests, objects := &handClock{timers: map[time.Time]func(){}}, worldclock.NewRequests(), newObjects()
	lag := NewLag(clock.now, clock.at)
	lagOf := func(resource string, by time.Duration) {
		lag.Set(func(of schema.GroupResource) time.Duration {
			return map[string]time.Duration{resource: by}[of.Resource]
		})
	}
	lagOf("pods", time.Minute)
	proxy, err := Open(Options{Server: server.URL, Transport: server.Client().Transport, Requests: requests, Objects: objects, Lag: lag})
	g.Expect(err).NotTo(gomega.HaveOccurred())
	defer proxy.Close()
	config, err := clientcmd.RESTConfigFromKubeConfig(proxy.Kubeconfig)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	client, err := rest.HTTPClientFor(config)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	response, err := client.Get(config.Host + "/api/v1/pods?watch=true&sendInitialEvents=true")
	g.Expect(err).NotTo(gomega.HaveOccurred())
	defer func() { _ = response.Body.Close() }()

	var read atomic.Int64
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for data := make([]byte, 1024); ; {
			n, err := response.Body.Read(data)
			if read.Add(int64(n)); err != nil {
				return
			}
		}
	}()
	// sent has the length of the stream after each event.
	sent := []int64{0}
	send := func(kind, more string) {
		revision := len(sent)
		if kind != "BOOKMARK" {
			objects.note(kube.Change{New: pod("p", "a", ""), Revision: int64(revision)})
		}
		line := fmt.Sprintf(`{"type":%q,"object":{"metadata":{"resourceVersion":"%d"%s}}}`+"\n", kind, revision, more)
		events <- line
		sent = append(sent, sent[revision-1]+int64(len(line)))
	}
	// idleWith waits as the world's clock does, and wants the program to have had so many events by then.
	idleWith := func(count int) {
		t.Helper()
		g.Eventually(func() bool { return requests.AllHeld([]string{fmt.Sprint(":", read.Load())}) }, "1m").Should(gomega.BeTrue())
		g.Expect(read.Load()).To(gomega.Equal(sent[count]))
	}

	send("ADDED", "")
	send("BOOKMARK", `,"annotations":{"k8s.io/initial-events-end":"true"}`)
	idleWith(2)
	send("MODIFIED", "")
	idleWith(2)
	clock.advance(40 * time.Second)
	send("MODIFIED", "")
	idleWith(2)
	clock.advance(20 * time.Second)
	idleWith(3)
	lagOf("pods", 30*time.Second)
	idleWith(3)
	clock.advance(10 * time.Second)
	idleWith(4)
	send("MODIFIED", "")
	idleWith(4)
	lagOf("nodes", time.Hour)
	idleWith(5)
	send("MODIFIED", "")
	idleWith(6)
	g.Expect([]int{lag.Strikes(""), lag.Strikes("pods"), lag.Strikes("nodes")}).To(gomega.Equal([]int{3, 3, 0}))

	lagOf("pods", time.Minute)
	send("MODIFIED", "")
	idleWith(6)
	proxy.Set(netfault.Refuse)
	<-ended
	g.Expect(read.Load()).To(gomega.Equal(sent[6]))
}
