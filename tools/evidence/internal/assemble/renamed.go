package assemble

import (
	"github.com/vrepro/vrepro/tools/evidence/internal/parse"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// placeLogs gives the log of a pod with an unusual name to the controller that the Pod's labels or images show.
func placeLogs(files []*parse.File) {
	pods := map[[2]string]*snapshot.Raw{}
	for _, f := range files {
		for _, group := range f.Groups {
			for i, o := range group.Objects {
				if o.Kind == snapshot.KindPod {
					pods[[2]string{o.Namespace, o.Name}] = &group.Objects[i]
				}
			}
		}
	}
	for _, f := range files {
		for _, log := range f.Unplaced {
			pod := pods[[2]string{log.Namespace, log.Pod}]
			for _, log.Controller = range snapshot.Controllers() {
				if pod != nil && log.Controller.RunsIn(*pod) && (log.Container == "" || log.Controller.LogsIn(log.Container)) {
					f.Logs, f.Skipped = append(f.Logs, log.Log), ""
				}
			}
		}
		f.Unplaced = nil
	}
}
