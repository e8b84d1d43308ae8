package stuck

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

var (
	// statusField matches a field of a condition, or a failure, as YAML, JSON and kubectl describe print it.
	statusField = regexp.MustCompile(`(?i)^([\s{]*(-\s+)?)"?(type|status|severity|reason|message|failure ?message|last ?\w+ ?time|observed ?generation)"?:\s*(.*)`)
	// These match the tables of other tools, such as OpenShift's Machines and "tanzu cluster list".
	phaseHeader = regexp.MustCompile(`^\s*NAME.*\s(?:PHASE|STATUS)\s`)
	failedRow   = regexp.MustCompile(`^\s*(?:([a-z0-9][\w.-]*)\s+)??([a-z0-9][\w.-]*)\s+(Failed|[a-z]+Stalled)(?:\s|$)`)
)

// surveyFragments finds the errors in pieces of output that could not be made into objects.
func (m *messages) surveyFragments() {
	// Where a file's conditions were read with their objects, those have been judged.
	judged := map[string]bool{}
	for _, kube := range m.site.Kubes() {
		for _, list := range kube.Raw {
			for _, o := range list.Items {
				judged[o.Origin.File] = judged[o.Origin.File] || o.Partial && o.ShowsAll("status", "conditions")
			}
		}
	}
	header := ""
	for lines := m.site.Text; len(lines) > 0; {
		first := lines[0]
		c, length := conditionAt(lines)
		switch {
		case length > 0:
			// A finding may have quoted the reason alone.
			if c.Message != "" && !judged[first.Origin.File] && (c.Type == terminal || isError(snapshot.Kind{}, c) && (c.Reason == "" || !m.isTold(c.Reason))) {
				m.reportFragment("An object", "reports an error", c.Message, first, statedError)
			}
		case phaseHeader.MatchString(first.Text):
			header = first.Text
		case strings.Trim(first.Text, " `") == "":
			header = ""
		case header != "":
			m.surveyRow(header, first)
		}
		lines = lines[max(length, 1):]
	}
}

func (m *messages) surveyRow(header string, line snapshot.Line) {
	row := failedRow.FindStringSubmatch(line.Text)
	if row == nil {
		return
	}
	name := cmp.Or(row[1], row[2])
	if strings.HasPrefix(strings.TrimSpace(header), "NAMESPACE") {
		name = row[2]
	}
	if !m.names[name] {
		m.reportFragment(name, "is "+row[3], strings.Join(strings.Fields(line.Text), " "), line, waiting)
	}
}

func (m *messages) reportFragment(object, state, text string, line snapshot.Line, l likelihood) {
	if m.isTold(m.mask(text)) {
		return
	}
	m.told = append(m.told, m.mask(text))
	s := Stuck{Object: object, State: state, Chain: []string{object}, Cause: Quote{line.Source, text, line.Origin}, likelihood: l}
	s.Missing, s.InVCenter = m.missing("", snapshot.Raw{})
	m.stuck = append(m.stuck, s)
}

// terminal is the type that conditionAt gives to a failure message.
const terminal = "Failure"

// conditionAt reads the condition that starts on the first line, and returns how many lines it has.
func conditionAt(lines []snapshot.Line) (c snapshot.Condition, length int) {
	if !statusField.MatchString(lines[0].Text) {
		return c, 0
	}
	fields := map[string]*string{"type": &c.Type, "status": &c.Status, "severity": &c.Severity, "reason": &c.Reason, "message": &c.Message, "failuremessage": &c.Message}
	var seen []string
	last, indent := "", 0
	for ; length < len(lines); length++ {
		text := lines[length].Text
		match := statusField.FindStringSubmatch(text)
		if match == nil {
			// YAML folds a long message on to deeper lines.
			if !strings.HasSuffix(last, "message") || len(text)-len(strings.TrimLeft(text, " ")) <= indent {
				break
			}
			c.Message += " " + strings.TrimSpace(text)
			continue
		}
		name := strings.ToLower(strings.ReplaceAll(match[3], " ", ""))
		if length > 0 && (match[2] != "" || slices.Contains(seen, name) || len(match[1]) != indent || last == "failuremessage" || name == "failuremessage") {
			break
		}
		if seen, last, indent = append(seen, name), name, len(match[1]); fields[name] != nil {
			*fields[name] = unquote(match[4])
		}
	}
	if c.Message = strings.TrimLeft(c.Message, ">|- "); last == "failuremessage" {
		c.Type = terminal
	}
	return c, length
}

// unquote leaves the quote that ends a name, in a value that has none around it.
func unquote(value string) string {
	value = strings.TrimRight(value, " ,")
	if value == "" || value[0] != '"' && value[0] != '\'' {
		return value
	}
	return strings.TrimSuffix(value[1:], value[:1])
}
