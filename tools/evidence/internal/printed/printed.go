// Package printed reads what kubectl and clusterctl print for people, their tables and descriptions, as partial objects.
package printed

import (
	"regexp"
	"strings"

	"github.com/vrepro/vrepro/internal/object"
)

// Command is what a line that runs kubectl or clusterctl asks for.
type Command struct {
	// Kind is zero unless it names one kind that is wanted, and Name empty unless it names one object.
	Kind            object.Kind
	Name, Namespace string
	Describes       bool
	AllNamespaces   bool
}

// Reader is told what the caller knows of kinds and command lines.
type Reader struct {
	// Kind finds a wanted kind by any name that kubectl takes.
	Kind func(name string) (object.Kind, bool)
	// Command returns nil for a line that is no command.
	Command func(line string) *Command
	// Warn is told of output that was recognised, and could not be read. The problem continues "line N".
	Warn func(line int, problem string)
}

// line is one line of text. Its tabs, but not its indentation, are still in its body.
type line struct {
	number, indent int
	// width counts the characters that it had, trailing spaces included.
	width int
	body  string
}

// Read returns the objects of each table and description in the text, which starts on that line. They are not redacted.
func (r Reader) Read(text string, number int) (outputs [][]*Object) {
	if !strings.Contains(text, "NAME") && !strings.Contains(text, "Name:") && !strings.Contains(text, "LAST SEEN") &&
		!strings.Contains(text, " get ") && !strings.Contains(text, " describe ") && !strings.Contains(text, "BackOff") && !strings.Contains(text, "NotReady") {
		return nil
	}
	var command Command
	var described object.Kind
	for rest := r.withoutStrayText(linesOf(text, number)); len(rest) > 0; {
		if typed := r.Command(rest[0].body); typed != nil {
			command, described, rest = *typed, object.Kind{}, rest[1:]
			continue
		}
		if fence.MatchString(rest[0].body) || strings.HasPrefix(rest[0].body, "Warning: ") {
			rest = rest[1:]
			continue
		}
		objects, length := r.table(rest, command)
		if length == 0 {
			objects, length = r.description(rest, command)
		}
		// Descriptions of one kind that follow each other are the output of one command.
		if last := len(outputs) - 1; len(objects) > 0 && objects[0].Kind == described {
			outputs[last] = append(outputs[last], objects...)
		} else if len(objects) > 0 {
			outputs = append(outputs, objects)
		}
		if described = (object.Kind{}); len(objects) > 0 && strings.HasPrefix(rest[0].body, "Name:") {
			described = objects[0].Kind
		}
		// One command can print several tables or descriptions, but says nothing of those after other text.
		if command.Name = ""; length == 0 {
			command = Command{}
		}
		rest = rest[max(length, 1):]
	}
	return outputs
}

// Fence matches what opens or closes a block of code in Markdown or Jira.
const Fence = "(?:```+|~~~+|\\{code(?::[^}]*)?\\}|\\{noformat\\})"

var (
	fence        = regexp.MustCompile(`^` + Fence + `\w*$`)
	fencedOutput = regexp.MustCompile(`(?:` + Fence + "(?:ya?ml|json)? *|^ *`)" + `(apiVersion:|kind:|\{|NAME|Name:|LAST SEEN)`)
)

// AfterFence returns where output starts that was pasted on the line of its opening fence, or zero.
func AfterFence(line string) int {
	if !strings.Contains(line, "`") && !strings.Contains(line, "~~~") && !strings.Contains(line, "{code") && !strings.Contains(line, "{noformat") {
		return 0
	}
	if match := fencedOutput.FindStringSubmatchIndex(line); match != nil {
		return match[2]
	}
	return 0
}
