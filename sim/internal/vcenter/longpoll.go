package vcenter

import (
	"time"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

const cancelInterval = 5 * time.Millisecond

type waitKey struct {
	session   string
	collector types.ManagedObjectReference
}

func isLongPoll(method string) bool {
	return method == "WaitForUpdates" || method == "WaitForUpdatesEx"
}

func (r *request) isLongPoll() bool { return isLongPoll(r.method) }

// serveLongPoll runs without the lock, because the call waits for changes made by other calls.
// vcsim does not notice a caller that has left, and would wait for ever.
func (b *backend) serveLongPoll(answer *reply, req *request) {
	key := waitKey{req.sessionKey(), req.this}
	defer b.waiting.Delete(key)
	done := make(chan struct{})
	defer close(done)

	go func() {
		select {
		case <-done:
		case <-req.http.Context().Done():
			b.cancelWait(key, done)
		}
	}()
	b.service.ServeSDK(answer, req.forVcsim())
}

// cancelWait repeats itself, because a cancellation that comes before the wait has begun is lost.
func (b *backend) cancelWait(key waitKey, done <-chan struct{}) {
	for {
		select {
		case <-done:
			return
		case <-time.After(cancelInterval):
		}
		object, _ := b.waiting.Load(key)
		if collector, ok := object.(*simulator.PropertyCollector); ok {
			collector.CancelWaitForUpdates(&types.CancelWaitForUpdates{})
		}
	}
}
