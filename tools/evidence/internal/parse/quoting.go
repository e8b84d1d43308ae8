package parse

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/evidence/internal/printed"
	"github.com/vrepro/vrepro/tools/internal/printable"
)

var (
	quoteMarks = regexp.MustCompile(`^ ?>(?: ?>)* ?`)
	fences     = regexp.MustCompile(printed.Fence)
)

// unquoted removes the marks by which mail and Markdown quote a line, and a fence that closes on its block's last line.
// Lines keep their numbers.
func unquoted(text string) string {
	if !slices.ContainsFunc([]string{"\n>", "\n >", "```", "~~~", "{code", "{noformat"}, func(mark string) bool { return strings.Contains(text, mark) }) {
		return text
	}
	var plain strings.Builder
	fenced := false
	for line := range strings.Lines(text) {
		line = line[len(quoteMarks.FindString(line)):]
		if body := strings.TrimRight(line, " \n"); strings.ContainsAny(body, "`~{") {
			for _, fence := range fences.FindAllStringIndex(body, -1) {
				if fenced = !fenced; !fenced && fence[1] == len(body) && strings.TrimSpace(body[:fence[0]]) != "" {
					line = body[:fence[0]] + "\n"
				}
			}
		}
		plain.WriteString(line)
	}
	return plain.String()
}

// ticketFields hold what people wrote, in the JSON that GitHub, GitLab, Jira, Zendesk and Slack export.
var ticketFields = []string{"title", "subject", "summary", "body", "description", "text"}

// exportedOutput matches such a field with kubectl's output in it.
var exportedOutput = regexp.MustCompile(`"(?:` + strings.Join(ticketFields, "|") + `)": ?"(?:.*\\n)?(?:NAME|Name:|apiVersion:)`)

// fromIndentedLog puts each entry of a JSON log back on one line, after jq has spread it or made an array of them.
// An entry keeps the number of the line on which it starts.
func fromIndentedLog(text string) string {
	if !indentedEntry.MatchString(text[:min(len(text), 1000)]) {
		return text
	}
	var log bytes.Buffer
	decoder, done := json.NewDecoder(strings.NewReader(text)), 0
	if text[0] == '[' {
		_, _ = decoder.Token() // This is the bracket.
	}
	for decoder.More() {
		var entry json.RawMessage
		if decoder.Decode(&entry) != nil {
			return text
		}
		start := int(decoder.InputOffset()) - len(entry)
		log.WriteString(strings.Repeat("\n", strings.Count(text[done:start], "\n")))
		if done = start; json.Compact(&log, entry) != nil {
			return text
		}
	}
	return log.String() + "\n" + strings.TrimLeft(text[decoder.InputOffset():], "]\n")
}

var indentedEntry = regexp.MustCompile(`^(?:\[\s*)?\{\n(?:\s*"\w+": [^{\[\n].*,\n)*\s*"msg": `)

// fromExport returns what people wrote in a ticket that was exported as JSON, or else the text itself.
func (f *File) fromExport(text string) string {
	const largest = 16 << 20
	if len(text) > largest || !strings.Contains(text, `\n`) || documentStart.MatchString(text[:min(len(text), 200)]) {
		return text
	}
	if !startsAsData(text) || !json.Valid([]byte(text)) {
		if at := exportedOutput.FindStringIndex(text); at != nil {
			f.warn(1+strings.Count(text[:at[0]], "\n"), "has the text of an exported ticket, but the file is not valid JSON, so its tables and objects were not read")
		}
		return text
	}
	var written []string
	decoder, previous := json.NewDecoder(strings.NewReader(text)), ""
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		value, _ := token.(string)
		if value == "apiVersion" || value == "metadata" && previous == "" && len(written) == 0 {
			return text
		}
		if slices.Contains(ticketFields, previous) {
			written = append(written, value)
		}
		previous = value
	}
	if !slices.ContainsFunc(written, func(value string) bool { return strings.Contains(value, "\n") }) {
		return text
	}
	return printable.Clean(strings.Join(written, "\n\n") + "\n")
}
