package steps

import (
	"maps"
	"reflect"
	"slices"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/scenarios/artifact"
	"github.com/vrepro/vrepro/scenarios/internal/expr"
	"github.com/vrepro/vrepro/tools/detect"
)

// recorder keeps what the timeline lacks. It only reads the world.
type recorder struct {
	world  *sim.World
	cel    *expr.Env
	course artifact.Course
	vms    map[string]artifact.VM
	disks  []string
}

func newRecorder(world *sim.World, cel *expr.Env) *recorder {
	r := &recorder{world: world, cel: cel}
	world.WatchInventory(r.inventory)
	world.WatchGuests(r.guestLog)
	return r
}

// Course returns the steps, verdicts, VMs, disks and guest logs so far.
func (r *Runner) Course() artifact.Course {
	course := r.recorder.course
	course.FormatVersion, course.Started, course.Ended = artifact.FormatVersion, r.world.Started(), r.world.Now()
	return course
}

func (r *recorder) now() artifact.Moment {
	return artifact.Moment{At: r.world.Now(), After: len(r.world.Timeline())}
}

// step notes that a step begins, and returns what notes its end.
func (r *recorder) step(step Step) (ended func(failed bool)) {
	entry := artifact.Step{Moment: r.now(), Line: step.Line, Action: step.Name(), Text: step.describe()}
	expect, _ := step.Action.(Expect)
	for _, claim := range expect.That {
		entry.Claims = append(entry.Claims, claim.Name)
	}
	for _, line := range expect.Logs {
		entry.Claims = append(entry.Claims, "logs "+line.Text)
	}
	return func(failed bool) {
		entry.Ended, entry.Failed = r.world.Now(), failed
		r.course.Steps = append(r.course.Steps, entry)
	}
}

func (r *recorder) detection(report detect.Report, own string) {
	results := slices.DeleteFunc(slices.Clone(report.Results), func(result detect.Result) bool {
		return result.Detector != own && result.Verdict != detect.Found && result.Verdict != detect.Suspected
	})
	r.course.Detections = append(r.course.Detections, artifact.Detection{Moment: r.now(), Results: results})
}

func (r *recorder) guestLog(vm, output string) {
	r.course.GuestLogs = append(r.course.GuestLogs, artifact.GuestLog{Moment: r.now(), VM: vm, Output: output})
}

func (r *recorder) inventory(vms []sim.VM, disks []string) {
	now, present := r.now(), make(map[string]artifact.VM, len(vms))
	for _, vm := range vms {
		state := artifact.VM{Name: vm.Name, Template: vm.Template, PoweredOn: vm.PoweredOn, Host: vm.Host, Connection: vm.Connection}
		state.Disks = append(state.Disks, vm.Disks...)
		for _, snapshot := range vm.Snapshots {
			state.Snapshots = append(state.Snapshots, snapshot.Name)
		}
		if present[vm.Name] = state; !reflect.DeepEqual(r.vms[vm.Name], state) {
			state.Moment = now
			r.cel.NoteVM(vm)
			r.course.VMs = append(r.course.VMs, state)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.vms)) {
		if _, ok := present[name]; !ok {
			r.course.VMs = append(r.course.VMs, artifact.VM{Moment: now, Name: name, Gone: true})
		}
	}
	var added []string
	for _, path := range slices.Concat(disks, r.disks) {
		_, was := slices.BinarySearch(r.disks, path)
		if _, is := slices.BinarySearch(disks, path); is != was {
			r.course.Disks = append(r.course.Disks, artifact.Disk{Moment: now, Path: path, Gone: was})
			if is {
				added = append(added, path)
			}
		}
	}
	if len(added) > 0 {
		r.cel.NoteDisks(added)
	}
	r.vms, r.disks = present, disks
}
