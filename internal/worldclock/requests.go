package worldclock

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
)

// requestHeader numbers each request of a program, as PID-NUMBER.
const requestHeader = "Vrepro-Request"

// Requests is where the world's servers say which of a program's requests they hold on purpose: a watch with
// nothing to tell, or a call that hangs. Any other request that the program waits for is in flight. It is safe for
// concurrent use, and a nil one does nothing.
type Requests struct {
	mu      sync.Mutex
	held    map[string]func(read int) bool
	changes uint64
	// changesOf has each process's share of changes.
	changesOf map[int]uint64
	last      string
	changed   chan struct{}
}

// NewRequests returns an empty record.
func NewRequests() *Requests {
	return &Requests{held: map[string]func(read int) bool{}, changesOf: map[int]uint64{}, changed: make(chan struct{}, 1)}
}

// Hold notes that a request is held for as long as still reports true, or until release is called. still is told how
// many bytes of the answer's body the program has read.
func (q *Requests) Hold(r *http.Request, still func(read int) bool) (release func()) {
	id := r.Header.Get(requestHeader)
	q.change(r, func() { q.held[id] = still })
	return func() { q.change(r, func() { delete(q.held, id) }) }
}

// Note says that a request has arrived, or has got further.
func (q *Requests) Note(r *http.Request) { q.change(r, func() {}) }

func (q *Requests) change(r *http.Request, edit func()) {
	if q == nil {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	edit()
	process, _, _ := strings.Cut(r.Header.Get(requestHeader), "-")
	pid, _ := strconv.Atoi(process) // A process on the wall clock has no header, and counts as 0.
	q.changesOf[pid]++
	q.changes, q.last = q.changes+1, r.Method+" "+r.URL.Path
	select {
	case q.changed <- struct{}{}:
	default:
	}
}

// Changes counts how often a request has been noted, held or released.
func (q *Requests) Changes() uint64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.changes
}

// ChangesOf is Changes for one process.
func (q *Requests) ChangesOf(pid int) uint64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.changesOf[pid]
}

// Changed is signalled whenever Changes grows.
func (q *Requests) Changed() <-chan struct{} { return q.changed }

// Last names the request that was last heard of.
func (q *Requests) Last() string {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.last
}

// AllHeld reports whether every one of the requests is held.
func (q *Requests) AllHeld(blocked []string) bool {
	for _, request := range blocked {
		id, count, _ := strings.Cut(request, ":")
		read, _ := strconv.Atoi(count) // The overlay wrote it.
		q.mu.Lock()
		still := q.held[id]
		q.mu.Unlock()
		if still == nil || !still(read) {
			return false
		}
	}
	return true
}
