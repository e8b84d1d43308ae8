package sim

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/vrepro/vrepro/sim/internal/component"
)

// LogLine is one line of a component's log.
type LogLine = component.Line

// Logs returns the components' logs from the beginning of the healthy start. They must not be changed.
func (w *World) Logs() []LogLine { return w.site.Logs.Lines() }

// podLogs is the endpoint of all of a cluster's kubelets, from which the API server serves pods/log.
type podLogs struct {
	logs    *component.Logs
	cluster *component.Cluster
}

func (p podLogs) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	path := strings.Split(request.URL.Path, "/")
	if len(path) != 5 {
		http.Error(w, "want /containerLogs/NAMESPACE/POD/CONTAINER", http.StatusNotFound)
		return
	}
	pod, container, query, offset := path[3], path[4], request.URL.Query(), p.cluster.Mirror.Offset()
	if query.Get("previous") == "true" {
		http.Error(w, fmt.Sprintf("previous terminated container %q in pod %q not found", container, pod), http.StatusBadRequest)
		return
	}
	since, _ := time.Parse(time.RFC3339, query.Get("sinceTime"))
	if seconds, err := strconv.Atoi(query.Get("sinceSeconds")); err == nil {
		since = time.Now().Add(-time.Duration(seconds) * time.Second)
	}
	var lines []LogLine
	for _, line := range p.logs.Lines() {
		if line.Cluster == p.cluster.Name() && line.Container == container && (line.Pod == pod || line.Pod == "") && !line.At.Add(offset).Before(since) {
			lines = append(lines, line)
		}
	}
	if tail, err := strconv.Atoi(query.Get("tailLines")); err == nil && tail >= 0 {
		lines = lines[max(0, len(lines)-tail):]
	}
	w.Header().Set("Content-Type", "text/plain")
	for _, line := range lines {
		if query.Get("timestamps") == "true" {
			fmt.Fprint(w, line.At.Add(offset).UTC().Format("2006-01-02T15:04:05.000000000Z "))
		}
		fmt.Fprintln(w, line.Format(offset))
	}
}
