package bundle

import (
	_ "embed" // The script.
	"io"
	"regexp"
	"strings"
	"text/template"

	"github.com/vrepro/vrepro/tools/internal/redact"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

//go:embed collect.sh.tmpl
var scriptTemplate string

// WriteScript prints a POSIX shell script that saves a bundle's files with kubectl and govc.
func WriteScript(w io.Writer, extras snapshot.Extras) error {
	var others []string
	for _, controller := range extras.Logs {
		others = append(others, regexp.QuoteMeta(string(controller)))
	}
	return template.Must(template.New("script").Funcs(template.FuncMap{"join": strings.Join}).Parse(scriptTemplate)).Execute(w, struct {
		Controllers                []snapshot.Controller
		Kinds, Containers, Others  string
		Redactor, Mark, BundleKind string
		FormatVersion, TailLines   int
	}{
		snapshot.Controllers(), wrappedKinds(extras.AllKinds()), strings.Join(snapshot.CommonContainers(), "|"), strings.Join(others, "|"),
		redact.Keeping(extras.Fields).Awk(), redact.Mark, Kind,
		FormatVersion, snapshot.TailLines,
	})
}

func wrappedKinds(kinds []snapshot.Kind) string {
	const width = 110
	lines := []string{""}
	for _, kind := range kinds {
		last := &lines[len(lines)-1]
		if len(*last)+len(kind.String()) > width {
			lines = append(lines, "  "+kind.String())
		} else {
			*last += " " + kind.String()
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
