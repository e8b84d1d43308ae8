package inventory

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/vrepro/vrepro/internal/sim/vcenter/wire"
	"github.com/vrepro/vrepro/internal/taskids"
)

// record completes entry from a finished task, and adds both to the history.
func (b *Backend) record(task *simulator.Task, entry Task) Task {
	b.withObject(task, func() {
		if failure := task.Info.Error; failure != nil {
			entry.Fault, entry.Message = wire.FaultName(failure.Fault), b.describe(failure.Fault)
			for _, m := range failure.Fault.GetMethodFault().FaultMessage {
				entry.Details = append(entry.Details, FaultMessage{Key: m.Key, Text: m.Message})
			}
		}
	})
	b.addToHistory(task, entry)
	return entry
}

func (b *Backend) addToHistory(task *simulator.Task, entry Task) {
	b.withObject(task, func() {
		info := &task.Info
		info.Name, info.EntityName = entry.Method, entry.Target
		info.DescriptionId = descriptionID(entry.Method, info.Entity.Type)
		info.Reason = &types.TaskReasonUser{UserName: Username}
		if info.Error != nil {
			info.Error.LocalizedMessage = entry.Message
		}
		stamp(info, entry.At)
	})
	b.history = append(b.history, task)
	b.taskManager.PutObject(b.admin, task)
	b.update(func(s *snapshot) { s.Tasks = append(s.Tasks, entry) })
}

func (b *Backend) restoreTask(entry Task) {
	entity := b.folder.Self
	if vm := b.registry.FindByName(entry.Target, b.folder.ChildEntity); vm != nil {
		entity = vm.Reference()
	}
	task := &simulator.Task{}
	task.Info = types.TaskInfo{Entity: &entity, State: types.TaskInfoStateSuccess}
	if entry.Fault != "" {
		task.Info.State, task.Info.Error = types.TaskInfoStateError, &types.LocalizedMethodFault{Fault: restoreFault(entry)}
	}
	b.registry.Put(task)
	task.Info.Key, task.Info.Task = task.Self.Value, task.Self
	entry.Details = slices.Clone(entry.Details)
	b.addToHistory(task, entry)
}

func restoreFault(entry Task) types.BaseMethodFault {
	var fault types.BaseMethodFault = &types.SystemError{Reason: entry.Message}
	if kind, ok := types.TypeFunc()(entry.Fault); ok {
		if typed, ok := reflect.New(kind).Interface().(types.BaseMethodFault); ok {
			fault = typed
		}
	}
	fault.GetMethodFault().FaultMessage = localizable(entry.Details)
	return fault
}

// descriptionID returns vCenter's identifier for the task of a method.
func descriptionID(method, entityType string) string {
	if id, ok := taskids.ByMethod()[method]; ok {
		return id
	}
	name := cmp.Or(strings.TrimSuffix(method, "_Task"), "unknown")
	return entityType + "." + strings.ToLower(name[:1]) + name[1:]
}

// ForgetTasks keeps only the last tasks. vcsim never removes one, nor the inner tasks that are not in the history.
func (b *Backend) ForgetTasks(keep int) {
	dropped := max(0, len(b.history)-keep)
	if dropped == 0 {
		return
	}
	b.history = slices.Clone(b.history[dropped:])
	b.update(func(s *snapshot) { s.Tasks = slices.Clone(s.Tasks[dropped:]) })
	for _, object := range b.registry.AllReference("Task") {
		if task, ok := object.(*simulator.Task); ok && task.Info.State != types.TaskInfoStateRunning && !slices.Contains(b.history, task) {
			b.registry.Remove(b.admin, task.Self)
		}
	}
}

// StampHistory gives each task the time that outsiders see now.
func (b *Backend) StampHistory(publish func(virtual time.Time) time.Time) {
	for i, entry := range b.state.Load().Tasks {
		if task, at := b.history[i], publish(entry.At); !task.Info.QueueTime.Equal(at) {
			b.withObject(task, func() { stamp(&task.Info, at) })
		}
	}
}

func stamp(info *types.TaskInfo, at time.Time) {
	info.QueueTime, info.StartTime, info.CompleteTime = at, &at, &at
}
