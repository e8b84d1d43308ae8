package parse

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/evidence/internal/printed"
	"github.com/vrepro/vrepro/tools/internal/printable"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// Log is one container's log.
type Log struct {
	Controller snapshot.Controller
	// Container is empty if it is not known.
	Container string
	Passage
}

// PodLog is the log of a pod whose name is no controller's. The Pod's labels and images may yet show it to be one.
type PodLog struct {
	Namespace, Pod string
	Log
}

// OtherLog is the reason to skip the log of a program that no detector reads.
const OtherLog = "log of another program"

// mayBeRenamed goes by the container's name, which distributions keep when they rename a Deployment.
// Without one, the file has a section for each container.
func mayBeRenamed(container string) bool {
	return container == "" || slices.ContainsFunc(snapshot.Controllers(), func(c snapshot.Controller) bool { return c.LogsIn(container) })
}

// IsLog reports whether a long file that begins with the text may be thinned, which would break any document in it.
func (p *Parser) IsLog(file, text string) bool {
	text = printable.Clean(text)
	return strings.Contains(text, "\n") &&
		(p.locate(file).pod != "" || looksLikeLog(text) || !startsAsData(text) && !documentKey.MatchString(text))
}

// documentKey matches a line of an object or of govc's output.
var documentKey = regexp.MustCompile(`(?mi)^[ >-]*"?(apiVersion|kind|virtualMachines)"?:`)

// lineNumber turns the number of a line that was kept into its number in the file.
func (f *File) lineNumber(kept int) int {
	if f.Thinned != nil {
		kept, _, _ = f.Thinned.Locate(kept)
	}
	return kept
}

// controllersAt returns those whose log is at the place. An extra one may overlap another.
func (p *Parser) controllersAt(at Place) []snapshot.Controller {
	return slices.DeleteFunc(p.extras.AllLogs(), func(c snapshot.Controller) bool {
		return !c.Owns(at.pod) || !at.Bundle && at.container != "" && !c.LogsIn(at.container)
	})
}

func (f *File) addLog(at Place, passage Passage) {
	for _, controller := range at.Controllers {
		f.Logs = append(f.Logs, Log{controller, at.container, passage})
	}
	if len(at.Controllers) == 0 {
		f.Unplaced = append(f.Unplaced, PodLog{at.Namespace, at.pod, Log{Container: at.container, Passage: passage}})
	}
}

func (p *Parser) addPodLog(f *File, text string) {
	passage := Passage{Line: 1, Text: text}
	if strings.Contains(text, sectionStart) {
		p.splitSections(f, passage)
	} else if !strings.HasPrefix(text, snapshot.LogGone) && (text != "" || f.Bundle) {
		f.addLog(f.Place, passage)
	}
}

const sectionStart = "==== START logs for container "

var section = regexp.MustCompile(`^(\S+) of pod (\S*)/(\S+) ====\n`)

// splitSections reads the logs as "kubectl cluster-info dump" frames them.
func (p *Parser) splitSections(f *File, passage Passage) {
	line := passage.Line
	for text := range strings.SplitSeq(passage.Text, sectionStart) {
		if match := section.FindStringSubmatch(text); match != nil {
			body, _, _ := strings.Cut(text[len(match[0]):], "==== END logs for container ")
			at := Place{container: match[1], Namespace: match[2], pod: match[3]}
			if at.Controllers = p.controllersAt(at); (len(at.Controllers) > 0 || mayBeRenamed(at.container)) && looksLikeLog(body) {
				f.addLog(at, Passage{Line: line + 1, Text: strings.Clone(body)})
			}
		}
		line += strings.Count(text, "\n")
	}
}

// findLogs moves each passage that is one controller's log out of the file's Text.
func (p *Parser) findLogs(f *File) {
	f.Text = slices.DeleteFunc(f.Text, func(passage Passage) bool {
		if strings.Contains(passage.Text, sectionStart) {
			p.splitSections(f, passage)
			return true
		}
		if !looksLikeLog(passage.Text) {
			return false
		}
		controller, ok := p.controllerByName(f.Path)
		if !ok {
			controller, ok = controllerByContent(passage.Text)
		}
		if ok && controller != "" {
			f.Logs = append(f.Logs, Log{Controller: controller, Passage: passage})
		}
		return ok && controller != ""
	})
}

var (
	logLine = regexp.MustCompile(`^(\[pod/\S+ )?([IWEF]\d{4} \d\d:|\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:|\{"(log|ts|level|time|msg|caller)":)`)
	// preamble is what a terminal, kubectl or the sender puts around a log.
	preamble = regexp.MustCompile(`\b(kubectl|k|oc)(\.exe)? .*\blogs\b|^Found \d+ pods, using|^Defaulted container|^Warning: |^(#|//) |^` + printed.Fence + `\w*\s*$`)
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

// nodeLog matches the kubelet's NAMESPACE_POD_UID/CONTAINER/RESTARTS.log, which may have been rotated.
var nodeLog = regexp.MustCompile(`[^/_]+_([^/_]+)_[^/_]+/([^/]+)/\d+\.log[^/]*$`)

// controllerByName returns an empty controller for the log of some other program.
func (p *Parser) controllerByName(file string) (snapshot.Controller, bool) {
	if match := nodeLog.FindStringSubmatch(file); match != nil {
		if found := p.controllersAt(Place{pod: match[1], container: match[2]}); len(found) > 0 {
			return found[0], true
		}
	}
	name := strings.ToLower(path.Base(file))
	stem := strings.TrimSuffix(name, path.Ext(name))
	for _, controller := range p.extras.Logs {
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
	if found := p.controllersAt(Place{pod: path.Base(path.Dir(file)), container: stem}); len(found) > 0 {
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
