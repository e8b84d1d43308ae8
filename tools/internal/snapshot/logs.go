package snapshot

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vrepro/vrepro/tools/internal/plaintext"
	"github.com/vrepro/vrepro/tools/internal/redact"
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
	KCP         Controller = "capi-kubeadm-control-plane-controller-manager"
	CABPK       Controller = "capi-kubeadm-bootstrap-controller-manager"
	CPI         Controller = "vsphere-cloud-controller-manager"
)

// Controllers lists those whose logs are worth collecting.
func Controllers() []Controller {
	return []Controller{CAPV, CAPI, VMOperator, CSI, KubeManager, KCP, CABPK, CPI}
}

// ControllerNamespaces lists where they usually run.
func ControllerNamespaces() []string {
	return []string{"capv-system", "capi-system", "vmware-system-capv", "vmware-system-capw", "vmware-system-vmop", "vmware-system-csi", "kube-system",
		"capi-kubeadm-control-plane-system", "capi-kubeadm-bootstrap-system", "vmware-system-cloud-provider"}
}

// TailLines is how much of each container's log is collected.
const TailLines = 5000

// Owns reports whether name is that of the controller's Deployment or of one of its pods.
// A Supervisor may put "vmware-system-" before it.
func (c Controller) Owns(name string) bool {
	const prefix = "vmware-system-"
	return slices.ContainsFunc(c.Names(), func(own string) bool {
		rest, ok := strings.CutPrefix(strings.TrimPrefix(name, prefix), strings.TrimPrefix(own, prefix))
		return ok && (rest == "" || rest[0] == '-')
	})
}

// Names lists the names that distributions give the controller.
func (c Controller) Names() []string {
	if c == CPI {
		return []string{string(c), "vsphere-cpi", "rancher-vsphere-cpi", "guest-cluster-cloud-provider"}
	}
	return []string{string(c)}
}

// LogsIn reports whether a container of that name, in the controller's pod, has a log that matters.
func (c Controller) LogsIn(container string) bool {
	return c.Owns(container) || slices.Contains(CommonContainers(), container) || !slices.Contains(Controllers(), c)
}

// CommonContainers are those whose logs matter, besides one that is named after its controller.
func CommonContainers() []string { return []string{"manager", "csi-attacher", "csi-provisioner"} }

// Containers picks the pod's containers whose logs matter.
func (c Controller) Containers(pod Pod) []string {
	names := slices.DeleteFunc(slices.Clone(pod.Containers), func(name string) bool { return !c.LogsIn(name) })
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
	// Container is empty if it is not known.
	Container string
	// Error means that the line was logged as an error.
	Error bool
}

// Add merges one container's output into the log. Cut means that the output's beginning is missing.
func (l *Log) Add(source, output string, cut bool, now time.Time) {
	l.Merge(SplitLines(source, Origin{}, plaintext.Clean(output), now), cut)
}

// InContainer records which container wrote the lines, and returns them.
func InContainer(container string, lines []Line) []Line {
	for i := range lines {
		lines[i].Container = container
	}
	return lines
}

// Merge adds one container's lines.
func (l *Log) Merge(lines []Line, cut bool) {
	if i := slices.IndexFunc(lines, func(line Line) bool { return !line.At.IsZero() }); cut && i >= 0 && lines[i].At.After(l.CutAt) {
		l.CutAt = lines[i].At
	}
	merging := len(l.Items) > 0
	if l.Items = append(l.Items, lines...); merging {
		slices.SortStableFunc(l.Items, func(a, b Line) int { return a.At.Compare(b.At) })
	}
}

// SplitLines redacts and splits clean text that starts at the origin. A klog header has no year, and gets the last
// one that does not put it after now.
func SplitLines(source string, origin Origin, text string, now time.Time) []Line {
	lines := make([]Line, 0, strings.Count(text, "\n")+1)
	var at time.Time
	for text := range strings.Lines(redact.Text(text)) {
		stamp, message, failed := splitLine(strings.TrimSuffix(text, "\n"), now)
		if !stamp.IsZero() {
			at = stamp
		}
		lines = append(lines, Line{Source: source, Origin: origin, At: at, Text: message, Error: failed})
		if origin.Line > 0 {
			origin.Line++
		}
	}
	return lines
}

// Containing returns the lines that hold every one of the phrases.
func (l Log) Containing(phrases ...string) []Line {
	return l.Where(func(line Line) bool {
		return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(line.Text, phrase) })
	})
}

var (
	klogHeader = regexp.MustCompile(`^[IWEF](\d{4} \d\d:\d\d:\d\d\.\d+) +\d+ \S+\] `)
	// criPrefix follows the time in the files under a node's /var/log/pods.
	criPrefix = regexp.MustCompile(`^std(out|err) [FP] `)
	jsonStamp = regexp.MustCompile(`^\{(?:"level":"\w+",)?"(?:ts|time)":(?:"([^"]+)"|(\d{10})(?:\d{3})?[.,])`)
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
	word, rest, _ := strings.Cut(text, " ")
	at, err := time.Parse(time.RFC3339Nano, word)
	if err == nil {
		text = criPrefix.ReplaceAllString(rest, "")
	}
	header := klogHeader.FindStringSubmatch(text)
	if header == nil {
		if at.IsZero() {
			at = jsonTime(text)
		}
		return at, text, strings.HasPrefix(text, `{"level":"error"`) || strings.Contains(text, "\tERROR\t") ||
			strings.HasPrefix(text, `{"ts":`) && strings.Contains(text, `"err":`) && !strings.Contains(text, `"v":`)
	}
	if at.IsZero() {
		at = klogTime(header[1], now)
	}
	return at, text[len(header[0]):], text[0] == 'E' || text[0] == 'F'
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
