package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// memoryMB adds up a process and all its descendants. It takes the proportional set size, which counts the pages of
// a program that runs four times once.
func memoryMB(b *testing.B, root int) float64 {
	listing, err := exec.Command("ps", "-A", "-o", "pid=,ppid=").Output()
	if err != nil {
		b.Fatal(err)
	}
	children := map[int][]int{}
	for line := range strings.Lines(string(listing)) {
		var pid, parent int
		if _, err := fmt.Sscan(line, &pid, &parent); err == nil {
			children[parent] = append(children[parent], pid)
		}
	}
	var sum int
	for family := []int{root}; len(family) > 0; family = append(family[1:], children[family[0]]...) {
		// A process that has just ended counts for nothing.
		rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", family[0]))
		_, pss, _ := strings.Cut(string(rollup), "\nPss:")
		var kilobytes int
		_, _ = fmt.Sscan(pss, &kilobytes)
		sum += kilobytes
	}
	return float64(sum) * 1024 / 1e6
}

// sampleMemory reports a command's memory every two seconds, and returns when it has ended.
func sampleMemory(b *testing.B, command *exec.Cmd, see func(megabytes float64)) {
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	for {
		select {
		case <-ended:
			return
		case <-time.After(2 * time.Second):
			see(memoryMB(b, command.Process.Pid))
		}
	}
}
