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
	// pod and container are empty if they are not known.
	pod, container string
	document.Passage
}

// controllers returns those whose log it is. An extra one may overlap another.
func (p place) controllers(extras snapshot.Extras) []snapshot.Controller {
	return slices.DeleteFunc(extras.AllLogs(), func(c snapshot.Controller) bool {
		return !c.Owns(p.pod) || !p.own && p.container != "" && !c.LogsIn(p.container)
	})
}

func (f *file) addLog(at place, passage document.Passage) {
	for _, controller := range at.controllers(f.extras) {
		f.logs = append(f.logs, logPart{controller, at.pod, at.container, passage})
	}
}

func (f *file) addPodLog(text string) {
	passage := document.Passage{Line: 1, Text: text}
	if strings.Contains(text, sectionStart) {
		f.splitSections(passage)
	} else if text != "" || f.own {
		f.addLog(f.place, passage)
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
			if at := (place{container: match[1], pod: match[2]}); len(at.controllers(f.extras)) > 0 && looksLikeLog(body) {
				f.addLog(at, document.Passage{Line: line + 1, Text: strings.Clone(body)})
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
		controller, ok := controllerByName(f.path, f.extras)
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
	{"", nameWord(`kube-apiserver|kubelet|syncer|csi-node|manager-operator`), nil},
	{snapshot.KCP, nameWord(`kcp|kubeadm-control-plane`), nil},
	{snapshot.CABPK, nameWord(`cabpk|kubeadm-bootstrap`), nil},
	{snapshot.CPI, nameWord(`cpi|cloud-controller|cloud-provider`), nil},
	{"", nameWord(`kubeadm`), nil},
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
func controllerByName(file string, extras snapshot.Extras) (snapshot.Controller, bool) {
	name := strings.ToLower(path.Base(file))
	stem := strings.TrimSuffix(name, path.Ext(name))
	for _, controller := range extras.Logs {
		if controller.Owns(stem) {
			return controller, true
		}
	}
	for _, sign := range signs {
		if sign.name.MatchString(name) {
			return sign.controller, true
		}
	}
	// Collectors name a folder after the pod, and the file after the container.
	if found := (place{pod: path.Base(path.Dir(file)), container: stem}).controllers(extras); len(found) > 0 {
		return found[0], true
	}
	return "", false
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
		if u.file.failure != "" {
			for _, controller := range u.file.controllers(c.view.Extras) {
				failures[controller] = problem(u.file.failure)
			}
		}
		if part := u.log; part != nil && !seen[string(part.controller)+part.Text] {
			seen[string(part.controller)+part.Text] = true
			origin := snapshot.Origin{File: u.file.path, Line: part.Line}
			lines := snapshot.SplitLines("log of "+string(part.controller), origin, part.Text, clock.latest)
			clock.noteLines(lines, &clock.newest)
			log := c.view.Logs[part.controller]
			log.Collected = true
			log.Merge(snapshot.InContainer(part.container, lines), c.mayBeCut(u, lines))
			c.view.Logs[part.controller] = log
		}
	}
	for _, controller := range c.view.Extras.AllLogs() {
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
