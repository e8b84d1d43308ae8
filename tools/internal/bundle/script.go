package bundle

import (
	_ "embed" // The script.
	"io"
	"strings"
	"text/template"

	"github.com/vrepro/vrepro/tools/internal/document"
	"github.com/vrepro/vrepro/tools/internal/redact"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

//go:embed collect.sh.tmpl
var scriptTemplate string

// WriteScript prints a POSIX shell script that saves a bundle's files with kubectl and govc.
func WriteScript(w io.Writer) error {
	var controllers []string
	containers := snapshot.CommonContainers()
	for _, controller := range snapshot.Controllers() {
		controllers = append(controllers, string(controller))
	}
	return template.Must(template.New("script").Parse(scriptTemplate)).Execute(w, struct {
		Kinds, Controllers, Containers            string
		SecretFields, PlainFields, KeptWord, Mark string
		BundleKind                                string
		FormatVersion, TailLines                  int
	}{
		wrappedKinds(), strings.Join(controllers, "|"), strings.Join(append(containers, string(snapshot.CSI), string(snapshot.KubeManager)), "|"),
		redact.SecretFields, redact.PlainFields, redact.KeptWord, redact.Mark,
		document.BundleKind,
		FormatVersion, snapshot.TailLines,
	})
}

func wrappedKinds() string {
	const width = 110
	lines := []string{""}
	for _, kind := range snapshot.Kinds() {
		last := &lines[len(lines)-1]
		if len(*last)+len(kind.String()) > width {
			lines = append(lines, "  "+kind.String())
		} else {
			*last += " " + kind.String()
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
