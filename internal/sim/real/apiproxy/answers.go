package apiproxy

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vrepro/vrepro/internal/sim/controlplane/apipath"
)

// upKey leads from a request's context to the one that ends when its link goes down.
type upKey struct{}

// edit makes an answer into what the process is to see.
func (p *Proxy) edit(r *http.Response) {
	request, isJSON := r.Request, strings.HasPrefix(r.Header.Get("Content-Type"), runtime.ContentTypeJSON)
	// An object that is missing gets a Status, and a resource that is missing gets plain text.
	if target := apipath.Parse(request.URL.Path); r.StatusCode == http.StatusNotFound && !isJSON && target.Resource != "" {
		p.note(func(t *Traffic) {
			if name := target.Resource + " of " + target.GroupVersion().String(); !slices.Contains(t.Unserved, name) {
				t.Unserved = append(slices.Clip(t.Unserved), name)
			}
		})
	}
	if !isJSON {
		return
	}
	lines := &editedLines{body: r.Body, source: bufio.NewReader(r.Body), edit: p.disguise.editor(request), release: func() {}}
	r.Body, r.ContentLength = lines, -1
	r.Header.Del("Content-Length")
	switch disguise := lines.edit; {
	case r.StatusCode >= http.StatusMultipleChoices:
	case isWatch(request):
		p.editWatch(r, lines)
	case p.objects != nil:
		lines.edit = func(line []byte) []byte { return disguise(p.objects.restampAnswer(line)) }
	}
}

// editWatch delays a watch's events, and tells the world's clock when the process has had all that are due.
func (p *Proxy) editWatch(r *http.Response, lines *editedLines) {
	request, disguise := r.Request, lines.edit
	var w *watch
	var sent atomic.Int64
	if p.objects != nil {
		w = p.objects.newWatch(request)
		lines.edit = func(line []byte) []byte {
			defer p.requests.Note(request)
			event, seen := w.restampEvent(line)
			line = disguise(event)
			// The bytes count first, so that the watch never looks both delivered and up to date too soon.
			sent.Add(int64(len(line)))
			seen()
			return line
		}
	}
	withheld := func() int64 { return 0 }
	if p.Lag != nil {
		withheld = p.Lag.follow(r).withheld
	}
	if up := request.Context().Value(upKey{}).(context.Context); w != nil {
		lines.release = p.requests.Hold(request, func(read int) bool { return up.Err() == nil && w.upToDate() && int64(read)+withheld() == sent.Load() })
	}
}

// editedLines edits a stream of JSON documents, one to a line, as each arrives.
type editedLines struct {
	body    io.Closer
	source  *bufio.Reader
	edit    func([]byte) []byte
	release func()
	unread  []byte
	err     error
}

func (e *editedLines) Read(data []byte) (int, error) {
	if len(e.unread) == 0 && e.err == nil {
		e.unread, e.err = e.source.ReadBytes('\n')
		e.unread = e.edit(e.unread)
	}
	if len(e.unread) == 0 {
		return 0, e.err
	}
	n := copy(data, e.unread)
	e.unread = e.unread[n:]
	return n, nil
}

func (e *editedLines) Close() error {
	e.release()
	return e.body.Close()
}
