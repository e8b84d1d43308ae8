package vcenter_test

import (
	"testing"
	"time"

	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/vrepro/vrepro/internal/sim/vcenter/callfault"
)

func TestASlowTaskDoesItsWorkAtTheEnd(t *testing.T) {
	w := start(t, sample())
	vm := w.machine(w.login(w.link), "e")
	check(t, w.AddCallFault(callfault.Spec{Method: "PowerOnVM_Task", Effect: callfault.SlowTask, Delay: time.Minute}))
	check(t, w.AddCallFault(callfault.Spec{Method: "PowerOnVM_Task", Effect: callfault.FailTask, Message: "no room", Times: 1}))

	failing := must(vm.PowerOn(t.Context()))
	(<-w.due)()
	wantError(t, w.wait(failing, nil), "no room")

	task := must(vm.PowerOn(t.Context()))
	check(t, w.ForgetTasks(0))
	var running mo.Task
	check(t, task.Properties(t.Context(), task.Reference(), []string{"info"}, &running))
	wantEqual(t, running.Info.State, types.TaskInfoStateRunning)
	wantEqual(t, w.record("uuid-e").PoweredOn, false)

	w.drain()
	(<-w.due)()
	w.wantEvents("task PowerOnVM_Task e", "vm uuid-e")
	check(t, w.wait(task, nil))
	wantEqual(t, w.record("uuid-e").PoweredOn, true)
}
