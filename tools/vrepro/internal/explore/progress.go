package explore

import (
	"fmt"
	"time"
)

const progressInterval = 10 * time.Second

// say needs the lock.
func (e *exploration) say(format string, values ...any) {
	e.saidAt = time.Since(e.began)
	fmt.Fprintf(e.Progress, "[%4.0fs] %s\n", e.saidAt.Seconds(), fmt.Sprintf(format, values...))
}

func (e *exploration) reportProgress() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Since(e.began)-e.saidAt >= progressInterval {
		e.say("Runs: %d, failed: %d, finds: %d, replays: %d", e.record.Runs, e.record.Failed, len(e.record.Finds), e.record.Replays)
	}
}
