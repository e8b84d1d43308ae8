package action

import (
	"encoding/json"
	"slices"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// Modernise gives the steps of a journal the reasons that older releases did not record, so that they are checked
// like any other. It leaves newer steps as they are.
func Modernise(steps []Sequence) []Sequence {
	var cluster Target
	for _, a := range slices.Concat(steps...) {
		if wait, ok := a.(AwaitNodes); ok {
			cluster = wait.Target
		}
	}
	modern := make([]Sequence, len(steps))
	for i, step := range steps {
		for _, a := range step {
			switch old := a.(type) {
			case RemoveDisk:
				old.Cluster = cluster
				a = old
			case PowerOn:
				old.Cluster = cluster
				a = old
			case Edit:
				a = old.withReason()
			}
			modern[i] = append(modern[i], a)
		}
	}
	return modern
}

func (e Edit) withReason() Action {
	var mounts [][]string
	switch {
	case len(e.Changes) == 0:
	case e.Object.Kind == snapshot.KindTanzuCluster.Name:
		return DropLabels{Edit: e}
	case slices.Equal(e.Changes[0].Path, MountsPath()) && json.Unmarshal([]byte(compact(e.Changes[0].From)), &mounts) == nil:
		remove := RemoveMounts{Target: e.Target, ControlPlane: e.Object}
		for _, entry := range mounts {
			remove.Points = append(remove.Points, snapshot.MountPoint(entry))
		}
		return remove
	}
	return e
}
