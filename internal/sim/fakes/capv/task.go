package capv

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"

	infrav1 "github.com/vrepro/vrepro/fixtures/api/capv"
)

const (
	taskPoll  = 5 * time.Second
	taskRetry = time.Minute
)

// finishes follows a task that has just started, and reports whether the reconcile may go on.
func (p *vmPass) finishes(ctx context.Context, task *object.Task) bool {
	p.vm.Status.TaskRef = task.Reference().Value
	return !p.awaitsTask(ctx)
}

// awaitsTask reports whether the task in the status still runs, or has failed and is not yet to be tried again.
// Otherwise it forgets the task.
func (p *vmPass) awaitsTask(ctx context.Context) bool {
	status := &p.vm.Status
	if status.TaskRef == "" {
		return false
	}
	if status.RetryAfter != nil {
		if left := -p.env.Since(status.RetryAfter.Time); left > 0 {
			p.retryTaskIn(left)
			return true
		}
	} else if p.followTask(ctx) {
		return true
	}
	status.TaskRef, status.RetryAfter = "", nil
	return false
}

// followTask reports whether the task runs or has failed.
func (p *vmPass) followTask(ctx context.Context) bool {
	info, readable := p.readTask(ctx)
	switch {
	case !readable && p.env.Chooses("unreadable-task", "forget"):
		return false
	case info.State == types.TaskInfoStateSuccess:
		p.taskLog(info).Info(p.words("task is a success", "Task found: Task is a success"))
		return false
	case info.State == types.TaskInfoStateError:
		p.reportFailedTask(info)
	default:
		p.taskLog(info).Info(p.words("task is still running", "Task found: Task is still running"))
		p.requeue = taskPoll
	}
	return true
}

func (p *vmPass) readTask(ctx context.Context) (types.TaskInfo, bool) {
	var task mo.Task
	err := p.inventory.read(ctx, types.ManagedObjectReference{Type: "Task", Value: p.vm.Status.TaskRef}, &task, "info")
	return task.Info, err == nil && task.Info.State != ""
}

func (p *vmPass) reportFailedTask(info types.TaskInfo) {
	p.taskLog(info).Info(p.words("task failed", "Task found: Task failed"))
	var message string
	if info.Error != nil {
		message = info.Error.LocalizedMessage
	}
	p.mark(failed(infrav1.TaskFailureReason, clusterv1beta1.ConditionSeverityInfo, errors.New(message)))
	wait := taskRetry
	switch {
	case p.env.Chooses("failed-task", "retry-at-once"):
		wait = time.Second
	case p.env.Chooses("failed-task", "terminal") && p.vm.DeletionTimestamp == nil:
		p.fail(message)
	}
	p.vm.Status.RetryAfter = new(metav1.NewTime(p.env.Now().Add(wait)).Rfc3339Copy())
	p.retryTaskIn(wait)
}

func (p *vmPass) retryTaskIn(wait time.Duration) {
	if !p.env.Chooses("failed-task", "no-requeue") {
		p.requeue = wait
	}
}

func (p *vmPass) taskLog(info types.TaskInfo) logr.Logger {
	return p.log.WithValues(p.words("description-id", "taskDescriptionID"), info.DescriptionId)
}
