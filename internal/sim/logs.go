package sim

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/controlplane/webhooks"
)

// LogLine is one line of a component's log.
type LogLine = component.Line

// Logs returns the components' logs from the beginning of the healthy start. They must not be changed.
func (w *World) Logs() []LogLine { return w.bed.Logs.Lines() }

func (w *World) serveLogs() {
	closed := make(chan struct{})
	w.cleanUp = append(w.cleanUp, func() { close(closed) })
	for _, cluster := range w.bed.Clusters() {
		w.cleanUp = append(w.cleanUp, cluster.Mirror.Plane().Routes.Handle(webhooks.LogsPath, podLogs{w.bed.Logs, w.programs, cluster, closed}))
	}
}

// podLogs is the endpoint of all of a cluster's kubelets, from which the API server serves pods/log.
type podLogs struct {
	logs     *component.Logs
	programs *programs
	cluster  *component.Cluster
	closed   <-chan struct{}
}

// previousContainer is the last one of a program that crashed. The back-off keeps its lines apart from the others in time.
type previousContainer struct {
	// pod is empty for a static program.
	pod            string
	started, ended time.Time
	// replaced is false during the back-off, when its log is the current one too.
	replaced bool
}

// previous is nil unless the container has crashed.
func (p podLogs) previous(pod, container string) *previousContainer {
	for _, program := range p.programs.all {
		last := program.previous.Load()
		if last != nil && program.cluster == p.cluster && program.Containers[0] == container && (last.pod == pod || last.pod == "") {
			return last
		}
	}
	return nil
}

// shows reports whether a line of that time is in the log asked for: the previous container's, or the current one's.
func (c *previousContainer) shows(at time.Time, previous bool) bool {
	switch {
	case c == nil:
		return true
	case previous || !c.replaced:
		return !at.Before(c.started) && !at.After(c.ended)
	}
	return at.After(c.ended)
}

const followInterval = 200 * time.Millisecond

func (p podLogs) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	path := strings.Split(request.URL.Path, "/")
	if len(path) != 5 {
		http.Error(w, "want /containerLogs/NAMESPACE/POD/CONTAINER", http.StatusNotFound)
		return
	}
	pod, container, query := path[3], path[4], request.URL.Query()
	last, previous := p.previous(pod, container), query.Get("previous") == "true"
	if previous && last == nil {
		http.Error(w, fmt.Sprintf("previous terminated container %q in pod %q not found", container, pod), http.StatusBadRequest)
		return
	}
	since, _ := time.Parse(time.RFC3339, query.Get("sinceTime"))
	if seconds, err := strconv.Atoi(query.Get("sinceSeconds")); err == nil {
		since = time.Now().Add(-time.Duration(seconds) * time.Second)
	}
	since = since.Add(-p.cluster.Mirror.Offset())
	var read int
	unread := func() (lines []LogLine) {
		var all []LogLine
		all, read = p.logs.Since(read)
		for _, line := range all {
			if line.Cluster == p.cluster.Name() && line.Container == container && (line.Pod == pod || line.Pod == "") &&
				!line.At.Before(since) && last.shows(line.At, previous) {
				lines = append(lines, line)
			}
		}
		return lines
	}
	lines := unread()
	if tail, err := strconv.Atoi(query.Get("tailLines")); err == nil && tail >= 0 {
		lines = lines[max(0, len(lines)-tail):]
	}
	w.Header().Set("Content-Type", "text/plain")
	for ; ; lines = unread() {
		p.print(w, lines, query.Get("timestamps") == "true")
		if query.Get("follow") != "true" || http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-time.After(followInterval):
		case <-request.Context().Done():
			return
		case <-p.closed:
			return
		}
	}
}

func (p podLogs) print(w io.Writer, lines []LogLine, timestamps bool) {
	offset := p.cluster.Mirror.Offset()
	for _, line := range lines {
		if timestamps {
			fmt.Fprint(w, line.At.Add(offset).UTC().Format("2006-01-02T15:04:05.000000000Z "))
		}
		fmt.Fprintln(w, line.Format(offset))
	}
}
