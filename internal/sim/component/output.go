package component

import "regexp"

var klogLine = regexp.MustCompile(`^([IWEF])\d{4} [\d:.]+ +\d+ ([^ \]]+)\] (.*)$`)

// Output returns a function, safe for concurrent use, that adds a line printed by a real process to the first
// container's log. A klog header gives way to one in virtual time. Any other line is kept as it is.
func (e *Env) Output() func(text string) {
	origin := Line{Cluster: e.Cluster.Name(), Component: e.component.Name, Release: e.Tag, Pod: e.pod, Container: e.component.Containers[0]}
	logs := e.world.Logs
	return func(text string) {
		line := origin
		line.At, line.Text = e.Now(), text
		if parts := klogLine.FindStringSubmatch(text); parts != nil {
			line.Error, line.Caller, line.Text = parts[1] == "E" || parts[1] == "F", parts[2], parts[3]
		}
		logs.mu.Lock()
		defer logs.mu.Unlock()
		logs.lines = append(logs.lines, line)
	}
}
