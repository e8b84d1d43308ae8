// Package recording lets worlds that begin alike share the API server's work.
//
// A [Tree] remembers each request that a world has made, with its reply and what it stored, under all the requests
// before it. A later world from the same start that makes the same requests in the same order finds them there. Its
// components run as ever, so they keep their sessions, back-offs and deadlocks. Where it does anything else it parts
// from the others, and records a branch of its own. Nothing outlives the process.
package recording

import (
	"crypto/sha256"
	"os"
	"sync"
)

// limit bounds a Tree's file. Its index in memory is a fiftieth of that.
const limit = 256 << 20

// Key identifies a request, and all else that its reply depends on.
type Key = [sha256.Size]byte

// Exchange is what the API server made of a request. One without Writes is never replayed.
type Exchange struct {
	Status int
	Reply  []byte
	Writes []Write
}

// Write is one change in etcd. Value is empty for a removal.
type Write struct {
	Key   string
	Value []byte
}

// Tree is safe for concurrent use. The zero value is empty.
type Tree struct {
	mu   sync.Mutex
	root *node
	// file holds the objects, which the garbage collector would charge several times over.
	file *os.File
	size int64
}

type node struct {
	next   map[Key]*node
	file   *os.File
	status int
	reply  span
	keys   []string
	values []span
}

type span struct{ offset, length int64 }

// Start returns the position of a world that has made no request yet. A Tree that is full starts afresh.
func (t *Tree) Start(name string) *Cursor {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.root == nil || t.size >= limit {
		file, err := os.CreateTemp("", "vrepro-recording-")
		if err != nil {
			return &Cursor{}
		}
		// It has no name from here on, and goes with the last Cursor that uses it.
		_ = os.Remove(file.Name())
		t.root, t.file, t.size = &node{file: file}, file, 0
	}
	key := sha256.Sum256([]byte(name))
	if t.root.next[key] == nil {
		t.root.add(key, &node{file: t.file})
	}
	return &Cursor{tree: t, at: t.root.next[key]}
}

func (n *node) add(key Key, child *node) {
	if n.next == nil {
		n.next = map[Key]*node{}
	}
	n.next[key] = child
}

// Cursor is one world's place in a Tree. The zero value has stopped.
type Cursor struct {
	// Replayed counts the exchanges that Replay has returned.
	Replayed int

	tree *Tree
	at   *node
}

// Active reports whether the world still takes part.
func (c *Cursor) Active() bool { return c != nil && c.at != nil }

// Stop is for a world that something other than its requests may change.
func (c *Cursor) Stop() {
	if c != nil {
		c.at = nil
	}
}

// Replay moves past a request whose writes are recorded. For any other, make the request and call Record.
func (c *Cursor) Replay(key Key) (e Exchange, ok bool) {
	c.tree.mu.Lock()
	n := c.at.next[key]
	c.tree.mu.Unlock()
	if n == nil || len(n.keys) == 0 {
		return e, false
	}
	ok = true
	read := func(s span) []byte {
		data := make([]byte, s.length)
		_, err := n.file.ReadAt(data, s.offset)
		ok = ok && err == nil
		return data
	}
	e = Exchange{Status: n.status, Reply: read(n.reply)}
	for i, key := range n.keys {
		e.Writes = append(e.Writes, Write{Key: key, Value: read(n.values[i])})
	}
	if ok {
		c.at, c.Replayed = n, c.Replayed+1
	}
	return e, ok
}

// Record moves past a request that the API server has answered.
func (c *Cursor) Record(key Key, e Exchange) {
	t, from := c.tree, c.at
	t.mu.Lock()
	defer t.mu.Unlock()
	c.at = nil
	if known := from.next[key]; known != nil {
		// If another world has got here first with writes of its own, their UIDs differ from now on.
		if len(known.keys) == 0 && len(e.Writes) == 0 {
			c.at = known
		}
		return
	}
	ok := from.file == t.file && t.size < limit
	keep := func(data []byte) span {
		s := span{t.size, int64(len(data))}
		if ok {
			_, err := t.file.WriteAt(data, s.offset)
			t.size, ok = t.size+s.length, err == nil
		}
		return s
	}
	n := &node{file: t.file, status: e.Status, reply: keep(e.Reply)}
	for _, w := range e.Writes {
		n.keys, n.values = append(n.keys, w.Key), append(n.values, keep(w.Value))
	}
	if ok {
		from.add(key, n)
		c.at = n
	}
}
