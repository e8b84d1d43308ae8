package component

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
)

// Line is one line of a component's log.
type Line struct {
	At        time.Time `json:"at"`
	Cluster   string    `json:"cluster"`
	Component string    `json:"component"`
	Release   string    `json:"release"`
	// Pod is empty for a static component.
	Pod       string `json:"pod"`
	Container string `json:"container"`
	Error     bool   `json:"error"`
	// Caller is the file and line that logged. It is empty for a real process's line that is not klog's.
	Caller string `json:"caller"`
	Text   string `json:"text"`
}

// Format renders the line as klog does, with its time moved by offset.
func (l Line) Format(offset time.Duration) string {
	if l.Caller == "" {
		return l.Text
	}
	severity := "I"
	if l.Error {
		severity = "E"
	}
	return fmt.Sprintf("%s%s       1 %s] %s", severity, l.At.Add(offset).UTC().Format("0102 15:04:05.000000"), l.Caller, l.Text)
}

// Logs holds the logs of all components. It is safe for concurrent use.
type Logs struct {
	mu    sync.Mutex
	lines []Line
	// dropped counts the lines that Rotate has removed.
	dropped int
}

// NewLogs continues from the given lines.
func NewLogs(lines []Line) *Logs { return &Logs{lines: slices.Clip(lines)} }

// Lines returns the lines so far, oldest first. They must not be changed.
func (l *Logs) Lines() []Line {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.lines)
}

// Since returns the lines from a position on, and the next position. The first is 0.
func (l *Logs) Since(position int) (lines []Line, next int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.lines[min(max(0, position-l.dropped), len(l.lines)):]), l.dropped + len(l.lines)
}

// Rotate keeps so many lines of each container, as a kubelet would. A quiet one thus keeps its last words.
func (l *Logs) Rotate(keep int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var kept []Line
	counts := map[[3]string]int{}
	for _, line := range slices.Backward(l.lines) {
		container := [3]string{line.Cluster, line.Component, line.Container}
		if counts[container]++; counts[container] <= keep {
			kept = append(kept, line)
		}
	}
	slices.Reverse(kept)
	l.lines, l.dropped = kept, l.dropped+len(l.lines)-len(kept)
}

// Discard lets go of the lines.
func (l *Logs) Discard() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = nil
}

// ContainerLog returns the logger of one of the component's containers. The message is printed as it is, without
// quotes, so it can hold a line of an older release. Verbosity above 2 is dropped.
func (e *Env) ContainerLog(container string) logr.Logger {
	return logr.New(sink{
		logs:   e.world.Logs,
		now:    e.Now,
		origin: Line{Cluster: e.Cluster.Name(), Component: e.component.Name, Release: e.Tag, Pod: e.pod, Container: container},
	})
}

type sink struct {
	logs   *Logs
	now    func() time.Time
	origin Line
	prefix string
	values string
}

func (sink) Init(logr.RuntimeInfo)  {}
func (sink) Enabled(level int) bool { return level <= 2 }

func (s sink) Info(_ int, message string, values ...any) { s.write(false, message, values) }

func (s sink) Error(err error, message string, values ...any) {
	if err != nil {
		// Left unescaped, so that the text of a nested error can be searched for.
		message += ` err="` + strings.ReplaceAll(err.Error(), "\n", " ") + `"`
	}
	s.write(true, message, values)
}

func (s sink) WithValues(values ...any) logr.LogSink {
	s.values += formatValues(values)
	return s
}

func (s sink) WithName(name string) logr.LogSink {
	s.prefix += name + ": "
	return s
}

func (s sink) write(isError bool, message string, values []any) {
	line := s.origin
	_, file, number, _ := runtime.Caller(3)
	line.At, line.Error, line.Caller = s.now(), isError, fmt.Sprintf("%s:%d", filepath.Base(file), number)
	line.Text = s.prefix + message + s.values + formatValues(values)
	s.logs.mu.Lock()
	defer s.logs.mu.Unlock()
	s.logs.lines = append(s.logs.lines, line)
}

func formatValues(values []any) string {
	var text strings.Builder
	for i := 0; i+1 < len(values); i += 2 {
		fmt.Fprintf(&text, " %v=%q", values[i], fmt.Sprint(values[i+1]))
	}
	return text.String()
}
