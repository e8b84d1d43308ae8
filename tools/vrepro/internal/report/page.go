package report

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"slices"
	"strings"
)

//go:embed assets
var assets embed.FS

type document struct {
	Style  template.CSS
	Script template.JS
	// Policy lets the browser run this style and script, and fetch nothing.
	Policy string

	Versions    string
	Gaps, Notes []string
	// Groups begin with the arms that did not pass, if there are any. The others are by scenario.
	Groups       []armGroup
	Count        armCount
	Explorations []ExplorationTotal
	Finds        []pageFind
}

type pageFind struct {
	Chosen
	Replay replay
}

// Page reads each arm's artifacts. The notes name the arms whose artifacts are not there.
func Page(runs MergedRuns, explored MergedFinds) (content []byte, notes []string, err error) {
	arms, notes, err := readArms(runs)
	if err != nil {
		return nil, nil, err
	}
	style, script := joinAssets("*.css"), joinAssets("*.js")
	d := document{
		Style: template.CSS(style), Script: template.JS(script),
		Policy:   fmt.Sprintf("default-src 'none'; img-src data:; style-src '%s'; script-src '%s'; base-uri 'none'; form-action 'none'", digest(style), digest(script)),
		Versions: strings.Join(runs.Versions, ", "), Gaps: slices.Concat(runs.Gaps, explored.Gaps), Notes: slices.Concat(runs.Notes, notes),
		Groups: groupArms(arms), Count: countArms(arms), Explorations: explored.Explorations,
	}
	for _, find := range explored.Finds {
		d.Finds = append(d.Finds, pageFind{find, replayOfFind(find)})
	}
	var out bytes.Buffer
	page := template.Must(template.New("page.html").Funcs(template.FuncMap{"join": strings.Join}).ParseFS(assets, "assets/*.html"))
	err = page.Execute(&out, d)
	return out.Bytes(), notes, err
}

// joinAssets joins files in the order of their names.
func joinAssets(pattern string) string {
	var joined []byte
	names, _ := fs.Glob(assets, "assets/"+pattern) // The patterns are constants.
	for _, name := range names {
		content, _ := assets.ReadFile(name) // It is embedded.
		joined = append(joined, content...)
	}
	// A browser hashes what it has parsed, which has no carriage returns, whatever the checkout has.
	return strings.ReplaceAll(string(joined), "\r\n", "\n")
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

// IsPage tells a page from other files.
func IsPage(file io.Reader) bool {
	head, _ := io.ReadAll(io.LimitReader(file, 512))
	return bytes.HasPrefix(head, []byte("<!DOCTYPE html>")) && bytes.Contains(head, []byte(`<meta name="generator" content="vrepro">`))
}
