package snapshot

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// Controller is the name of a controller's Deployment, which is also the prefix of its pods' names.
type Controller string

// The controllers whose logs bear on an incident.
const (
	CAPV        Controller = "capv-controller-manager"
	CAPI        Controller = "capi-controller-manager"
	VMOperator  Controller = "vmop-controller-manager"
	TKG         Controller = "vmware-system-tkg-controller-manager"
	CSI         Controller = "vsphere-csi-controller"
	KubeManager Controller = "kube-controller-manager"
)

// Controllers lists those whose logs are worth collecting.
func Controllers() []Controller { return []Controller{CAPV, CAPI, VMOperator, CSI, KubeManager} }

// Owns reports whether name is that of the controller's Deployment or of one of its pods.
// A Supervisor may put "vmware-system-" before it.
func (c Controller) Owns(name string) bool {
	const prefix = "vmware-system-"
	return strings.HasPrefix(strings.TrimPrefix(name, prefix)+"-", strings.TrimPrefix(string(c), prefix)+"-")
}

// Containers picks the pod's containers whose logs matter.
func (c Controller) Containers(pod Pod) []string {
	wanted := []string{"manager", string(c), "csi-attacher", "csi-provisioner"}
	names := slices.DeleteFunc(slices.Clone(pod.Containers), func(name string) bool { return !slices.Contains(wanted, name) })
	if len(names) == 0 {
		return pod.Containers
	}
	return names
}

// PodsOf returns the controller's pods that are not being deleted.
func (k *Kube) PodsOf(c Controller) []Pod {
	return k.Pods.Where(func(pod Pod) bool { return c.Owns(pod.Name) && !pod.Deleting() })
}

// DeploymentsOf returns the controller's Deployments, in whatever namespace.
func (k *Kube) DeploymentsOf(c Controller) []Workload {
	return k.Deployments.Where(func(deployment Workload) bool { return c.Owns(deployment.Name) })
}

// Log holds the lines of all of a controller's containers, oldest first.
type Log struct {
	List[Line]
	// CutAt is the time before which lines may be missing. It is zero if the log is whole.
	CutAt time.Time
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
}

// Add merges one container's output into the log. Cut means that the output's beginning is missing.
func (l *Log) Add(source, output string, cut bool, now time.Time) {
	first := len(l.Items)
	var at time.Time
	for text := range strings.Lines(output) {
		stamp, message := splitLine(strings.TrimRight(text, "\r\n"), now)
		if !stamp.IsZero() {
			at = stamp
		}
		l.Items = append(l.Items, Line{Source: source, At: at, Text: message})
	}
	if cut && first < len(l.Items) && l.Items[first].At.After(l.CutAt) {
		l.CutAt = l.Items[first].At
	}
	if first > 0 {
		slices.SortStableFunc(l.Items, func(a, b Line) int { return a.At.Compare(b.At) })
	}
}

// Containing returns the lines that hold every one of the phrases.
func (l Log) Containing(phrases ...string) []Line {
	return l.Where(func(line Line) bool {
		return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(line.Text, phrase) })
	})
}

var klogHeader = regexp.MustCompile(`^[IWEF](\d{4} \d\d:\d\d:\d\d\.\d+) +\d+ \S+\] `)

// splitLine prefers the kubelet's timestamp, because klog's has neither year nor zone.
func splitLine(text string, now time.Time) (time.Time, string) {
	word, rest, _ := strings.Cut(text, " ")
	at, err := time.Parse(time.RFC3339Nano, word)
	if err == nil {
		text = rest
	}
	header := klogHeader.FindStringSubmatch(text)
	if header == nil {
		return at, text
	}
	if at.IsZero() {
		at = klogTime(header[1], now)
	}
	return at, text[len(header[0]):]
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
