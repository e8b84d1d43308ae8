package assemble

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/tools/internal/document"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// logPart is one container's log.
type logPart struct {
	controller snapshot.Controller
	// pod is empty if it is not known.
	pod string
	document.Passage
}

func (p place) controller() (snapshot.Controller, bool) {
	for _, controller := range snapshot.Controllers() {
		if controller.Owns(p.pod) && (p.own || p.container == "" || controller.LogsIn(p.container)) {
			return controller, true
		}
	}
	return "", false
}

func (f *file) addPodLog(text string) {
	passage := document.Passage{Line: 1, Text: text}
	if strings.Contains(text, sectionStart) {
		f.splitSections(passage)
	} else if controller, ok := f.controller(); ok && (text != "" || f.own) {
		f.logs = []logPart{{controller, f.pod, passage}}
	}
}

const sectionStart = "==== START logs for container "

var section = regexp.MustCompile(`^(\S+) of pod \S*/(\S+) ====\n`)

// splitSections reads the logs as "kubectl cluster-info dump" frames them.
func (f *file) splitSections(passage document.Passage) {
	line := passage.Line
	for text := range strings.SplitSeq(passage.Text, sectionStart) {
		if match := section.FindStringSubmatch(text); match != nil {
			body, _, _ := strings.Cut(text[len(match[0]):], "==== END logs for container ")
			if controller, ok := (place{container: match[1], pod: match[2]}).controller(); ok && looksLikeLog(body) {
				f.logs = append(f.logs, logPart{controller, match[2], document.Passage{Line: line + 1, Text: strings.Clone(body)}})
			}
		}
		line += strings.Count(text, "\n")
	}
}

// findLogs moves each passage that is one controller's log out of the file's Text.
func (f *file) findLogs() {
	f.Text = slices.DeleteFunc(f.Text, func(passage document.Passage) bool {
		if strings.Contains(passage.Text, sectionStart) {
			f.splitSections(passage)
			return true
		}
		if !looksLikeLog(passage.Text) {
			return false
		}
		controller, ok := controllerByName(f.path)
		if !ok {
			controller, ok = controllerByContent(passage.Text)
		}
		if ok && controller != "" {
			f.logs = append(f.logs, logPart{controller: controller, Passage: passage})
		}
		return ok && controller != ""
	})
}

var (
	logLine = regexp.MustCompile(`^(\[pod/\S+ )?([IWEF]\d{4} \d\d:|\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:|\{"(ts|level|time)":)`)
	// preamble is what a terminal and kubectl put above a log.
	preamble = regexp.MustCompile(`\b(kubectl|k|oc)(\.exe)? .*\blogs\b|^Found \d+ pods, using|^Defaulted container|^Warning: `)
)

// looksLikeLog tells a log from a ticket that quotes one.
func looksLikeLog(text string) bool {
	const sample = 200
	stamped, other := 0, 0
	for line := range strings.Lines(text) {
		switch {
		case logLine.MatchString(line):
			stamped++
		case line[0] == ' ' || line[0] == '\t' || line[0] == '\n' || preamble.MatchString(line):
		default:
			other++
		}
		if stamped+other == sample {
			break
		}
	}
	return stamped > 4*other
}

// signs show a controller in a log's name, in lower case, and in its lines.
var signs = []struct {
	controller snapshot.Controller
	name       *regexp.Regexp
	phrases    []string
}{
	// These programs write much like the known ones.
	{"", nameWord(`kube-apiserver|kubeadm|kcp|cabpk|kubelet|syncer|cloud-controller|cloud-provider|csi-node|manager-operator`), nil},
	{snapshot.CAPV, nameWord(`capv`), []string{"capv-controller-manager", `controller="vsphere`, `"controller":"vsphere`, `"controller"="vsphere`,
		"vspherevm_controller.go", "vspherecluster_reconciler.go", "vimmachine.go", "session.go"}},
	{snapshot.VMOperator, nameWord(`vmop|vm-?operator`), []string{"vmware-system-vmop", "vmoperator-controller", `controller="virtualmachine`,
		"virtualmachine_controller.go", "volume_controller.go", "contentsource_controller.go", "virtualmachine.vmoperator.vmware.com: "}},
	{snapshot.CSI, nameWord(`csi`), []string{"csi_handler.go", "wcpguest/", "] Time out to update VirtualMachines",
		"vanilla/controller.go", "ControllerPublishVolume", "ControllerUnpublishVolume", "Error processing \"csi-"}},
	{snapshot.KubeManager, nameWord(`kcm|kube-controller(-manager)?`), []string{"attacherDetacher.", "nodemanager.go", "node_lifecycle_controller.go",
		"controllermanager.go", "gc_controller.go", "DetachVolume.", "AttachVolume."}},
	{snapshot.CAPI, nameWord(`capi`), []string{"topology/cluster", `controller="machine`, `"controller":"machine`, `"controller"="machine`,
		`controller="cluster"`, "/machine_controller.go", " machine_controller.go", "machineset_controller.go"}},
}

func nameWord(words string) *regexp.Regexp {
	return regexp.MustCompile(`(^|[^a-z])(` + words + `)([^a-z]|$)`)
}

// controllerByName returns an empty controller for the log of some other program.
func controllerByName(file string) (snapshot.Controller, bool) {
	name := strings.ToLower(path.Base(file))
	for _, sign := range signs {
		if sign.name.MatchString(name) {
			return sign.controller, true
		}
	}
	// Collectors name a folder after the pod, and the file after the container.
	return place{pod: path.Base(path.Dir(file)), container: strings.TrimSuffix(name, path.Ext(name))}.controller()
}

// controllerByContent wants a clear winner, because a paste may mix several logs.
func controllerByContent(text string) (snapshot.Controller, bool) {
	text = text[:min(len(text), 4<<20)]
	var winner snapshot.Controller
	best, total := 0, 0
	for _, sign := range signs {
		count := 0
		for _, phrase := range sign.phrases {
			count += strings.Count(text, phrase)
		}
		if total += count; count > best {
			winner, best = sign.controller, count
		}
	}
	return winner, best > 9*(total-best)
}

func (c *cluster) fillLogs(clock *clock) {
	c.view.Logs = map[snapshot.Controller]snapshot.Log{}
	failures := map[snapshot.Controller]error{}
	seen := map[string]bool{}
	for _, u := range c.units {
		if controller, ok := u.file.controller(); ok && u.file.failure != "" {
			failures[controller] = problem(u.file.failure)
		}
		if part := u.log; part != nil && !seen[string(part.controller)+part.Text] {
			seen[string(part.controller)+part.Text] = true
			origin := snapshot.Origin{File: u.file.path, Line: part.Line}
			lines := snapshot.SplitLines("log of "+string(part.controller), origin, part.Text, clock.latest)
			clock.noteLines(lines, &clock.newest)
			log := c.view.Logs[part.controller]
			log.Collected = true
			log.Merge(lines, c.mayBeCut(u, lines))
			c.view.Logs[part.controller] = log
		}
	}
	for _, controller := range snapshot.Controllers() {
		err := failures[controller]
		if c.recorded != nil && err == nil {
			err = c.recorded.Logs[string(controller)].Err()
		}
		if log := c.view.Logs[controller]; err != nil {
			log.Close(err)
			c.view.Logs[controller] = log
		}
	}
}

// mayBeCut assumes that a log of unknown making is a tail, unless it begins when its pod did.
func (c *cluster) mayBeCut(u *unit, lines []snapshot.Line) bool {
	if u.file.own {
		return len(lines) >= snapshot.TailLines
	}
	first, ok := snapshot.List[snapshot.Line]{Items: lines}.Find(func(line snapshot.Line) bool { return !line.At.IsZero() })
	return ok && !slices.ContainsFunc(c.view.PodsOf(u.log.controller), func(pod snapshot.Pod) bool {
		return first.At.Sub(pod.Started).Abs() < 2*time.Minute
	})
}
