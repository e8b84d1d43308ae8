package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// report collects a file's mistakes.
type report struct {
	file     string
	mistakes []mistake
	// lines maps a path such as "arms[0].kind" to its line.
	lines map[string]int
}

type mistake struct {
	line int
	text string
}

func (r *report) add(line int, err error) {
	r.mistakes = append(r.mistakes, mistake{line: max(1, line), text: asWritten(err.Error())})
}

// check reports err, if there is one, at the path or the nearest of its parents that the file has.
func (r *report) check(path string, err error) {
	if err == nil {
		return
	}
	for r.lines[path] == 0 && path != "" {
		path = path[:max(0, strings.LastIndexAny(path, ".["))]
	}
	r.add(r.lines[path], err)
}

func (r *report) require(path string, ok bool, message string) {
	if !ok {
		r.check(path, errors.New(message))
	}
}

func (r *report) err() error {
	const most = 20
	slices.SortFunc(r.mistakes, func(a, b mistake) int { return cmp.Or(a.line-b.line, cmp.Compare(a.text, b.text)) })
	r.mistakes = slices.Compact(r.mistakes)
	var errs []error
	for _, m := range r.mistakes[:min(most, len(r.mistakes))] {
		errs = append(errs, fmt.Errorf("%s:%d: %s", r.file, m.line, m.text))
	}
	return errors.Join(errs...)
}

var yamlError = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// readYAML returns the root of the file's one document, or nil.
func (r *report) readYAML(data []byte) (root *yaml.Node) {
	for documents := yaml.NewDecoder(bytes.NewReader(clean(data))); ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			line := 0
			if match := yamlError.FindStringSubmatch(err.Error()); match != nil {
				line, _ = strconv.Atoi(match[1])
			}
			r.add(line, errors.New("not valid YAML: "+yamlError.ReplaceAllString(err.Error(), "")))
			return nil
		}
		if next := document.Content[0]; !isNull(next) && root != nil {
			r.add(next.Line, errors.New("a second YAML document starts here; a file holds only one"))
			return nil
		} else if !isNull(next) {
			root = next
		}
	}
	if root == nil {
		r.add(1, errors.New("the file is empty"))
	}
	return root
}

func (r *report) checkVersion(root *yaml.Node) bool {
	switch version := child(root, "formatVersion"); {
	case version == nil:
		r.add(root.Line, fmt.Errorf(`this is not a scenario: it lacks "formatVersion: %d"`, Version))
	case version.Value != strconv.Itoa(Version):
		r.add(version.Line, fmt.Errorf("this release of vrepro reads formatVersion %d, not %q", Version, version.Value))
	}
	return len(r.mistakes) == 0
}
