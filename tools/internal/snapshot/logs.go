package snapshot

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// TailLines is how much of each container's log is collected.
const TailLines = 5000

// LogGone begins what the kubelet sends in place of the log of a container that has been removed.
const LogGone = "unable to retrieve container logs for "

// ErrNoPod is the problem of the log of a controller that does not seem to run in the cluster.
var ErrNoPod = errors.New("no running pod was seen")

// Log holds the lines of all of a controller's containers, oldest first.
type Log struct {
	List[Line]
	// CutAt is the time before which lines may be missing. It is zero if the log is whole.
	CutAt time.Time
	// Thinned means that the log was too long to keep whole. Before CutAt, lines that repeat a wording were dropped.
	Thinned bool
	// Outputs are what a live cluster sent, redacted, for a bundle to hold.
	Outputs []Output
}

// Output is one container's log, with its timestamps and headers.
type Output struct {
	Pod             Ref
	Container, Text string
	// Previous means that it is of the container that ran before a restart.
	Previous bool
}

// Line is one line of a log.
type Line struct {
	// Source says where it was read.
	Source string
	Origin Origin
	// At is zero if neither this line nor one before it has a time.
	At time.Time
	// Text is the line without its timestamp or klog header.
	Text string
	// Container is empty if it is not known.
	Container string
	// Header is the length of what was taken off the front of Text.
	Header int32
	// Error means that the line was logged as an error.
	Error bool
	// Previous means that it is from the container that ran before a restart.
	Previous bool
	// Dropped counts the lines of the same wording that were left out before this one, in a log too long to keep whole.
	Dropped int
}

// AddTail merges the last TailLines of a live container's log.
func (l *Log) AddTail(output Output, now time.Time) {
	output.Text = scrub(output.Text)
	// While a container waits to be restarted, the kubelet gives its log as both the current and the previous one.
	if output.Previous && slices.Contains(l.Outputs, Output{Pod: output.Pod, Container: output.Container, Text: output.Text}) {
		return
	}
	source := fmt.Sprintf("log of %s, container %s", output.Pod.Key(), output.Container)
	if output.Previous {
		source = "previous " + source
	}
	lines := splitLines(Line{Source: source, Container: output.Container, Previous: output.Previous}, output.Text, now)
	l.Merge(lines, len(lines) >= TailLines)
	l.Outputs = append(l.Outputs, output)
}

// Merge adds one container's lines.
func (l *Log) Merge(lines []Line, cut bool) {
	merging := len(l.Items) > 0
	if l.Append(lines, cut); merging {
		l.Sort()
	}
}

// Append is Merge for a caller that has many logs, and calls Sort after the last.
func (l *Log) Append(lines []Line, cut bool) {
	switch i := slices.IndexFunc(lines, func(line Line) bool { return !line.At.IsZero() }); {
	case i < 0:
	case lines[i].Previous:
		// A line without a time counts as new, which those of an old crash are not.
		for j := range lines[:i] {
			lines[j].At = lines[i].At
		}
	case cut && lines[i].At.After(l.CutAt):
		l.CutAt = lines[i].At
	}
	l.Items = append(l.Items, lines...)
}

// Sort orders the lines by their times.
func (l *Log) Sort() {
	slices.SortStableFunc(l.Items, func(a, b Line) int { return a.At.Compare(b.At) })
}

// State describes the log. One that was thinned is not complete.
func (l *Log) State() State {
	state := l.List.State()
	if l.Thinned {
		state.Collected, state.Problem = false, cmp.Or(state.Problem, "it is too long to keep whole")
	}
	return state
}

// SplitLines redacts and splits text. First says where it was read. A klog header has no year, and gets the last
// one that does not put it after now.
func SplitLines(first Line, text string, now time.Time) []Line {
	return splitLines(first, scrub(text), now)
}

func splitLines(line Line, text string, now time.Time) []Line {
	lines := make([]Line, 0, strings.Count(text, "\n")+1)
	for text := range strings.Lines(text) {
		var stamp time.Time
		text = strings.TrimSuffix(text, "\n")
		if stamp, line.Text, line.Error = splitLine(text, now); !stamp.IsZero() {
			line.At = stamp
		}
		line.Header = int32(min(len(text)-len(line.Text), math.MaxInt32))
		if lines = append(lines, line); line.Origin.Line > 0 {
			line.Origin.Line++
		}
	}
	return lines
}

var (
	klogHeader = regexp.MustCompile(`^[IWEF](\d{4} \d\d:\d\d:\d\d\.\d+) +\d+ \S+\] `)
	zapError   = regexp.MustCompile(`^\s*(?:ERROR|FATAL)\s`)
	// criPrefix follows the time in the files under a node's /var/log/pods.
	criPrefix = regexp.MustCompile(`^std(out|err) [FP] `)
	jsonStamp = regexp.MustCompile(`"(?:ts|time)": ?(?:"([^"]+)"|(\d{10})(?:\d{3})?[.,}])`)
	jsonError = regexp.MustCompile(`"level": ?"(?:error|fatal|panic)"`)
)

// jsonTime reads the time of a structured line: RFC 3339, or seconds or milliseconds since 1970.
func jsonTime(text string) time.Time {
	match := jsonStamp.FindStringSubmatch(text)
	if match == nil {
		return time.Time{}
	}
	if seconds, err := strconv.ParseInt(match[2], 10, 64); err == nil {
		return time.Unix(seconds, 0).UTC()
	}
	at, _ := time.Parse(time.RFC3339Nano, match[1])
	return at
}

// splitLine prefers the kubelet's timestamp, because klog's has neither year nor zone.
func splitLine(text string, now time.Time) (_ time.Time, message string, failed bool) {
	if strings.HasPrefix(text, "[pod/") {
		_, text, _ = strings.Cut(text, "] ")
	}
	at, text := splitStamp(text)
	if header := klogHeader.FindStringSubmatch(text); header != nil {
		if at.IsZero() {
			at = klogTime(header[1], now)
		}
		return at, text[len(header[0]):], text[0] == 'E' || text[0] == 'F'
	}
	if strings.HasPrefix(text, `{"`) {
		if at.IsZero() {
			at = jsonTime(text)
		}
		// Cluster API's JSON has no level, and gives only errors no verbosity.
		return at, text, jsonError.MatchString(text) || strings.Contains(text, `"ts":`) && strings.Contains(text, `"err":`) && !strings.Contains(text, `"v":`)
	}
	// zap separates its fields by tabs, which a terminal turns into spaces.
	return at, text, strings.Contains(text, "\tERROR\t") || !at.IsZero() && zapError.MatchString(text)
}

// splitStamp takes off the time that the container runtime, kubectl or zap has put on a line.
func splitStamp(text string) (time.Time, string) {
	if strings.HasPrefix(text, `{"log":"`) {
		var docker struct {
			Log  string
			Time time.Time
		}
		if json.Unmarshal([]byte(text), &docker) == nil {
			// Its escapes may have hidden control characters.
			return docker.Time, scrubLine(strings.TrimRight(docker.Log, "\r\n"))
		}
	}
	if end := strings.IndexAny(text, " \t"); end > len(time.DateOnly) && text[4] == '-' {
		if at, err := time.Parse(time.RFC3339Nano, text[:end]); err == nil {
			rest := text[end+1:]
			return at, rest[len(criPrefix.FindString(rest)):]
		}
	}
	return time.Time{}, text
}

func klogTime(stamp string, now time.Time) time.Time {
	at, err := time.Parse("0102 15:04:05", stamp)
	if err != nil {
		return time.Time{}
	}
	if thisYear := at.AddDate(now.Year(), 0, 0); thisYear.Before(now.AddDate(0, 0, 1)) {
		return thisYear
	}
	return at.AddDate(now.Year()-1, 0, 0)
}
