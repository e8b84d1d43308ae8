package inventory

import (
	"reflect"
	"strings"
	"time"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// SlowTask is a task that runs, and does its work when it is finished.
type SlowTask struct {
	task   *simulator.Task
	method simulator.Method
	// fault, if there is one, takes the place of the work.
	fault types.BaseMethodFault
	entry Task
}

// startSlowly answers a call with a task that has done nothing yet.
func (b *Backend) startSlowly(method *simulator.Method, fault types.BaseMethodFault) {
	task := simulator.CreateTask(method.This, method.Name, nil)
	task.Info.State, task.Info.DescriptionId = types.TaskInfoStateRunning, descriptionID(method.Name, method.This.Type)
	b.registry.Put(task)
	task.Info.Key, task.Info.Task = task.Self.Value, task.Self
	b.slow = &SlowTask{task: task, method: *method, fault: fault}
	method.Body = &startResponse{method: method.Name, task: task.Self}
	method.Name, method.This = "Answer", newTaskStarter().Self
}

// Answer is called by vcsim, by name.
func (*taskStarter) Answer(response *startResponse) soap.HasFault { return &startReply{Res: response} }

// Finish does a slow task's work on the inventory as it is now.
func (b *Backend) Finish(slow *SlowTask, now time.Time) Effects {
	before := b.state.Load()
	b.taskTarget = slow.entry.Target
	result, fault := b.work(slow)
	b.tasks.settle()
	outcome := []types.PropertyChange{{Name: "info.state", Val: types.TaskInfoStateSuccess}, {Name: "info.result", Val: result}}
	if fault != nil {
		outcome = []types.PropertyChange{{Name: "info.state", Val: types.TaskInfoStateError}, {Name: "info.error", Val: types.LocalizedMethodFault{Fault: fault}}}
	}
	b.registry.AtomicUpdate(b.admin, slow.task, outcome)
	slow.entry.At, slow.entry.Target = now, b.taskTarget
	entry := b.record(slow.task, slow.entry)
	b.refreshVMs()
	b.refreshDisks()
	return Effects{Tasks: []Task{entry}, VMs: changedVMs(before, b.state.Load())}
}

func (b *Backend) work(slow *SlowTask) (types.AnyType, types.BaseMethodFault) {
	method := &slow.method
	object := b.registry.Get(method.This)
	if object == nil {
		return nil, &types.ManagedObjectNotFound{Obj: method.This}
	}
	run := b.planTask(b.admin, object, method)
	if slow.fault != nil {
		return nil, slow.fault
	}
	if run != nil {
		return run()
	}
	// vcsim does not export its dispatch. Its handlers drop the underscore, and some take no context.
	handler := reflect.ValueOf(object).MethodByName(strings.ReplaceAll(method.Name, "_", ""))
	if !handler.IsValid() {
		return nil, &types.MethodNotFound{Receiver: method.This, Method: method.Name}
	}
	arguments := []reflect.Value{reflect.ValueOf(b.admin), reflect.ValueOf(method.Body)}
	return b.await(handler.Call(arguments[len(arguments)-handler.Type().NumIn():])[0].Interface().(soap.HasFault))
}
