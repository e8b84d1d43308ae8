package parse

import (
	"path"
	"regexp"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// Place is what a file's path says about it, where it follows a collector's layout.
type Place struct {
	// Root is the folder that holds everything of one cluster. It is empty for a loose file.
	Root string
	// Bundle means that the layout is that of a vrepro bundle.
	Bundle bool
	// Kind is the one whose objects the file, or its folder, lists in full. It is zero unless kindWord names a wanted one.
	Kind      snapshot.Kind
	kindWord  string
	Namespace string
	// Controllers are those whose log it is.
	Controllers []snapshot.Controller
	// pod and container are set for a log.
	pod, container string
	// Previous means that the log is of the container that ran before a restart.
	Previous bool
}

type layout struct {
	// clue is cheap to look for, and is in every path that matches.
	clue    string
	pattern *regexp.Regexp
}

func newLayout(clue, pattern string) layout {
	pattern = strings.NewReplacer("{}", `[^/]+`, "{", "(?P<", "}", `>[^/]+?)`, "DATA", `\.(?:json|ya?ml)`).Replace(pattern)
	return layout{clue, regexp.MustCompile(pattern + "$")}
}

// In a pattern, {name} is one part of the path, {} is a part of no interest, and DATA is an extension.
var layouts = []layout{
	// vrepro
	newLayout("/objects/", `^(?P<root>.*/(?P<own>management|workload-\d+))/objects/{kind}\.(?:json|missing)`),
	newLayout("/logs/", `^(?P<root>.*/(?P<own>management|workload-\d+))/logs/{namespace}/{pod}/{container}(?P<previous>\.previous)?\.(?:log|missing)`),
	newLayout("/vcenter/", `/vcenter/(?P<own>vms|libraries|items)\.missing`),
	// troubleshoot
	newLayout("/cluster-resources/", `^(?P<root>.*/)cluster-resources/pods/logs/{namespace}/{pod}/{container}(?P<previous>-previous)?\.log`),
	newLayout("/cluster-resources/", `^(?P<root>.*/)cluster-resources/(?:custom-resources/)?{kind}(?:/{namespace})?DATA`),
	// crashd
	newLayout("/kubecapture/", `^(?P<root>.*/)kubecapture/(?:core_v1/)?{namespace}/{pod}/{container}/{}\.log`),
	newLayout("/kubecapture/", `^(?P<root>.*/)kubecapture/(?:[^/]+_v\d\w*/)?(?:{namespace}/)??{kind}(?:-\d[^/]*)?DATA`),
	newLayout("/kubecapture/", `^(?P<root>.*/)kubecapture/.*DATA`),
	// must-gather and crust-gather
	newLayout("/pods/", `^(?P<root>.*/)namespaces/{namespace}/pods/{pod}/{container}/{}/logs/(?:(?P<previous>previous).*|.*)`),
	newLayout("/pod/", `^(?P<root>.*/)namespaces/{namespace}/v1/pod/{pod}/{container}/(?:(?P<previous>previous)|current)\.log`),
	newLayout("/namespaces/", `^(?P<root>.*/)namespaces/{namespace}/(?:pods/{}/{}|(?:core|apps|[^/]*(?:\.|v\d)[^/]*)/{kind}(?:/{})?)DATA`),
	newLayout("/cluster", `^(?P<root>.*/)(?:cluster-scoped-resources/{}|cluster/(?:[^/]+-)?v\d\w*)/{kind}(?:/{})?DATA`),
	// Cluster API's end-to-end tests
	newLayout("/clusters", `^(?P<root>.*/clusters[^/]*/{})/logs/{namespace}/{}/{pod}/{container}\.log`),
	newLayout("/clusters", `^(?P<root>.*/clusters[^/]*/{})/resources/(?:{namespace}/)?{kind}/{}DATA`),
	// kubectl cluster-info dump, whose lists need no help
	newLayout("/logs.txt", `/{namespace}/{pod}/logs\.txt`),
}

func (p *Parser) locate(file string) Place {
	file = "/" + strings.TrimSuffix(file, ".gz")
	for _, l := range layouts {
		if !strings.Contains(file, l.clue) {
			continue
		}
		match := l.pattern.FindStringSubmatch(file)
		if match == nil {
			continue
		}
		part := func(name string) string {
			if i := l.pattern.SubexpIndex(name); i >= 0 {
				return match[i]
			}
			return ""
		}
		at := Place{
			Root: part("root"), Bundle: part("own") != "", kindWord: part("kind"), Namespace: part("namespace"),
			pod: part("pod"), container: part("container"), Previous: part("previous") != "",
		}
		at.Kind, _ = p.kinds.named(at.kindWord)
		at.Controllers = p.controllersAt(at)
		return at
	}
	return Place{}
}

// ReasonToSkip is empty unless the path alone shows that the file is of no use.
func (p *Parser) ReasonToSkip(file string) string {
	at, base := p.locate(file), path.Base(file)
	switch {
	case at.pod != "" && len(at.Controllers) == 0 && !mayBeRenamed(at.container) || strings.Contains(file, "/host_service_logs/") || strings.Contains(file, "/audit_logs/") ||
		strings.Contains(file, "/machines/") && (base == "pod-logs.tar.gz" || base == "containerd.log"):
		return OtherLog
	case strings.EqualFold(strings.TrimSuffix(at.kindWord, "s"), "secret") || at.kindWord == "image-pull-secrets":
		return "Secrets"
	case at.Kind.Name == "" && (at.kindWord == "configmaps" || at.kindWord == "customresourcedefinitions" || at.kindWord == "custom-resource-definitions"):
		return otherKinds
	case base == "event-filter.html" || base == "metrics.txt" || strings.HasPrefix(base, "._") || strings.Contains(file, "/.git/"):
		return "not evidence"
	}
	return ""
}
