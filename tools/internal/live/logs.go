package live

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/vrepro/vrepro/tools/internal/plaintext"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// ErrNoPod is the problem of the log of a controller that does not seem to run in the cluster.
var ErrNoPod = snapshot.ErrNoPod

// ReadLogs adds the tail of each known controller's log to a view that already holds the pods.
func (k *Kube) ReadLogs(ctx context.Context, view *snapshot.Kube, now time.Time) {
	controllers := view.Extras.AllLogs()
	logs := make([]snapshot.Log, len(controllers))
	var reads sync.WaitGroup
	for i, controller := range controllers {
		reads.Go(func() { logs[i].Close(k.readLog(ctx, &logs[i], controller, view.PodsOf(controller), now)) })
	}
	reads.Wait()
	view.Logs = map[snapshot.Controller]snapshot.Log{}
	for i, controller := range controllers {
		view.Logs[controller] = logs[i]
	}
}

// readLog fails if any replica's log is missing, because that replica may be the leader.
func (k *Kube) readLog(ctx context.Context, log *snapshot.Log, controller snapshot.Controller, pods []snapshot.Pod, now time.Time) error {
	var results []error
	for _, pod := range pods {
		if !pod.Running {
			continue
		}
		for _, container := range controller.Containers(pod) {
			output, err := send(ctx, k.client.Get().AbsPath(urlPath(pod.Ref), "log").
				Param("container", container).Param("timestamps", "true").Param("tailLines", strconv.Itoa(snapshot.TailLines)))
			results = append(results, err)
			if k.Recorder != nil && err == nil {
				k.Recorder.Log(pod.Ref, container, output)
			}
			source := fmt.Sprintf("log of %s, container %s", pod.Key(), container)
			lines := snapshot.SplitLines(source, snapshot.Origin{}, plaintext.Clean(string(output)), now)
			log.Merge(snapshot.InContainer(container, lines), len(lines) >= snapshot.TailLines)
		}
	}
	if len(results) == 0 {
		return ErrNoPod
	}
	return errors.Join(results...)
}
