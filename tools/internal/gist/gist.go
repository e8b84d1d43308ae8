// Package gist reduces a message to what it says, without the names and numbers by which its repeats differ.
package gist

import (
	"regexp"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/printable"
	"github.com/vrepro/vrepro/tools/internal/redact"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// Names holds the names of a site's objects, namespaces and VMs.
type Names map[string]bool

// NamesIn collects the names.
func NamesIn(site *snapshot.Snapshot) Names {
	names := Names{}
	for _, kube := range site.Kubes() {
		for _, list := range kube.Raw {
			for _, object := range list.Items {
				names[object.Name], names[object.Namespace] = true, true
			}
		}
	}
	for _, vm := range site.VCenter.VMs.Items {
		names[vm.Name] = true
	}
	return names
}

// quotedText may lack its end, in a line that was wrapped or cut.
const quotedText = `"((?:[^"\\]|\\.)*)(?:"|\\?$)`

var (
	// The message and the error of a structured line, in klog's two forms and in JSON.
	message = regexp.MustCompile(`^` + quotedText + `|"msg"[=:]` + quotedText)
	cause   = regexp.MustCompile(`\b(?:err|error)"?[=:]` + quotedText)
)

// errorHeader marks an error behind a prefix, such as a journal's, or in logrus's form.
var errorHeader = regexp.MustCompile(`(?:^|\W)[EF]\d{4} [\d:.]+ +\d+ \S+\] |\blevel=(?:error|fatal) (?:msg=)?`)

// Error returns the gist of a line that was logged as an error.
func Error(line snapshot.Line) (string, bool) {
	if line.Error {
		return Of(line.Text), true
	}
	// Few lines have either, and the pattern is slow.
	if strings.Contains(line.Text, "] ") || strings.Contains(line.Text, "level=") {
		if header := errorHeader.FindStringIndex(line.Text); header != nil {
			return Of(line.Text[header[1]:]), true
		}
	}
	return "", false
}

// Plain returns the gist of an error that has no log's header, as kubectl, kubeadm, Rancher and a panic print one.
func Plain(line string) (string, bool) {
	if !strings.Contains(line, "rror") && !strings.Contains(line, "RROR") && !strings.Contains(line, "panic") {
		return "", false
	}
	match := plainError.FindStringSubmatch(line)
	if match == nil || notListed.MatchString(line) {
		return "", false
	}
	return match[1] + match[2], true
}

var (
	plainError = regexp.MustCompile(`^(?:\[[^\]]*\] )?((?:Error from server|error execution phase|(?:[Ee]rror|ERROR|panic|fatal error):) \S.*)|\[ERROR\] +(\S.*)`)
	// notListed is kubectl's answer to someone who asks for what they cannot have, which says nothing of the cluster.
	notListed = regexp.MustCompile(`\(NotFound\)|doesn't have a resource type|cannot (?:list|get) resource|unknown (?:flag|command)`)
)

// Of drops a structured line's other fields, which name the objects and differ between releases.
func Of(line string) string {
	said := message.FindStringSubmatch(line)
	if said == nil {
		return line
	}
	text := said[1] + said[2]
	if why := cause.FindStringSubmatch(line); why != nil {
		text += ": " + why[1]
	}
	return text
}

var (
	// A word may have a quote on each side. A disk's path has a space in it.
	word      = regexp.MustCompile(`\[[^\]\s]+\] \S+\.vmdk|["']?[\w/@+-]+(?:[.:]+[\w/@+-]+)*["']?`)
	meantCode = regexp.MustCompile(`^([45]\d\d|x509)$`)
	wildcards = regexp.MustCompile(`\*(?:[\s,:;=()\[\]]*\*)+`)
)

// Mask puts * for names, numbers, addresses and paths. A name that is also a plain word, such as "app", is
// replaced only between quotes.
func (v Names) Mask(text string) string {
	text = strings.ReplaceAll(redact.Text(text), `\`, "")
	text = word.ReplaceAllStringFunc(text, func(whole string) string {
		bare := strings.Trim(whole, `"'`)
		generated := strings.ContainsAny(bare, "0123456789/") && !meantCode.MatchString(bare)
		if generated || v[bare] && len(whole) == len(bare)+2 || v.names(bare) {
			return "*"
		}
		return whole
	})
	return printable.Excerpt(wildcards.ReplaceAllString(text, "*"), 400)
}

// names reports a word with hyphens that is a name, or begins with one as a deleted Machine's does.
func (v Names) names(word string) bool {
	for i, r := range word {
		if r == '-' && (v[word] || i > 0 && v[word[:i]]) {
			return true
		}
	}
	return false
}
