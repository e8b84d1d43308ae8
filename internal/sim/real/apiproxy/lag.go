package apiproxy

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vrepro/vrepro/internal/sim/controlplane/apipath"
)

// Lag delays the events of a proxy's watches, on the world's clock. It is safe for concurrent use.
type Lag struct {
	now func() time.Time
	at  func(time.Time, func())

	mu sync.Mutex
	of func(schema.GroupResource) time.Duration
	// reached is the time up to which events are due. Only a timer moves it, so a watch is never due without being told.
	reached time.Time
	watches map[*laggingWatch]bool
	delayed map[schema.GroupResource]int
}

// NewLag returns one that delays nothing yet. at has a function called later, when the clock shows a time. Both must
// be safe for concurrent use.
func NewLag(now func() time.Time, at func(time.Time, func())) *Lag {
	return &Lag{
		now: now, at: at, of: func(schema.GroupResource) time.Duration { return 0 },
		watches: map[*laggingWatch]bool{}, delayed: map[schema.GroupResource]int{},
	}
}

// Set gives each resource its delay, which also holds for the events that are on their way.
func (l *Lag) Set(of func(schema.GroupResource) time.Duration) {
	l.mu.Lock()
	l.of = of
	for w := range l.watches {
		for _, e := range w.events {
			l.at(e.at.Add(of(w.resource)), l.release)
		}
	}
	l.mu.Unlock()
	l.release()
}

// Strikes counts the changes that have been delayed: of a resource, whose name may end in a group, or of all if it is empty.
func (l *Lag) Strikes(resource string) (count int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for of, delayed := range l.delayed {
		if resource == "" || resource == of.Resource || resource == of.String() {
			count += delayed
		}
	}
	return count
}

// Resources lists the plural names of what is being watched.
func (l *Lag) Resources() (names []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for w := range l.watches {
		names = append(names, w.resource.Resource)
	}
	return names
}

func (l *Lag) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reached = l.now()
	for w := range l.watches {
		w.signal()
	}
}

// laggingWatch reads events as they come, so that each is delayed from its own time and not from the one before.
type laggingWatch struct {
	io.Closer
	lag      *Lag
	resource schema.GroupResource
	ready    chan struct{}
	unread   []byte

	// The Lag's lock guards these.
	events []event
	err    error
}

type event struct {
	line []byte
	at   time.Time
	// initial events fill a cache that starts, and are not delayed.
	initial bool
}

// follow takes over the answer to a watch.
func (l *Lag) follow(r *http.Response) *laggingWatch {
	w := &laggingWatch{Closer: r.Body, lag: l, resource: apipath.Parse(r.Request.URL.Path).GroupResource(), ready: make(chan struct{}, 1)}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watches[w] = true
	go w.receive(bufio.NewReader(r.Body), r.Request.URL.Query().Get("sendInitialEvents") == "true")
	r.Body = w
	return w
}

func (w *laggingWatch) receive(source *bufio.Reader, initial bool) {
	for l := w.lag; ; {
		line, err := source.ReadBytes('\n')
		e, isBookmark := event{line, l.now(), initial}, bytes.HasPrefix(line, []byte(`{"type":"BOOKMARK"`))
		initial = initial && (!isBookmark || !bytes.Contains(line, []byte(metav1.InitialEventsAnnotationKey)))
		l.mu.Lock()
		if by := l.of(w.resource); by > 0 && !e.initial && err == nil {
			if l.at(e.at.Add(by), l.release); !isBookmark {
				l.delayed[w.resource]++
			}
		}
		if w.events, w.err = append(w.events, e), err; err != nil && !errors.Is(err, io.EOF) {
			w.events = nil // They were on a link that has broken.
		}
		l.mu.Unlock()
		if w.signal(); err != nil {
			return
		}
	}
}

func (w *laggingWatch) signal() {
	select {
	case w.ready <- struct{}{}:
	default:
	}
}

// due needs the lock. A watch that the server has ended gives up all it has, so that the program opens another.
func (w *laggingWatch) due(e event) bool {
	by := w.lag.of(w.resource)
	return by == 0 || e.initial || w.err != nil || !e.at.Add(by).After(w.lag.reached)
}

// withheld counts the bytes that the program must not have yet.
func (w *laggingWatch) withheld() (count int64) {
	w.lag.mu.Lock()
	defer w.lag.mu.Unlock()
	for _, e := range w.events {
		if !w.due(e) {
			count += int64(len(e.line))
		}
	}
	return count
}

func (w *laggingWatch) Read(data []byte) (int, error) {
	for len(w.unread) == 0 {
		w.lag.mu.Lock()
		found, err := len(w.events) > 0 && w.due(w.events[0]), w.err
		if found {
			w.unread, w.events = w.events[0].line, w.events[1:]
		}
		w.lag.mu.Unlock()
		if !found && err != nil {
			return 0, err
		} else if !found {
			<-w.ready
		}
	}
	n := copy(data, w.unread)
	w.unread = w.unread[n:]
	return n, nil
}

func (w *laggingWatch) Close() error {
	w.lag.mu.Lock()
	delete(w.lag.watches, w)
	w.lag.mu.Unlock()
	return w.Closer.Close()
}
