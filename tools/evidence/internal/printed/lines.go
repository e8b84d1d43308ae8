package printed

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// marginShape is what a CI job, "cat -n" or "grep -n" puts before every line.
const marginShape = `^(?:\d{4}-\d\d-\d\dT[\d:.]+Z | *\d{1,6}(?:[\t:-]| {2}))`

var (
	margin      = regexp.MustCompile(marginShape)
	marginsUsed = regexp.MustCompile(`(?m)` + marginShape + `(?:NAME|Name:|LAST SEEN)`)
	// dashes undoes an editor's typography.
	dashes = strings.NewReplacer("–", "-", "—", "-")
)

// linesOf leaves out blank lines, which some ticket systems put after every line, and Markdown's marks.
func linesOf(text string, number int) (lines []line) {
	hasMargins := marginsUsed.MatchString(text)
	for raw := range strings.Lines(dashes.Replace(text)) {
		if raw = strings.TrimSuffix(raw, "\n"); hasMargins {
			raw = raw[len(margin.FindString(raw)):]
		}
		raw = withoutMarkup(raw[AfterFence(raw):])
		if body := strings.TrimSpace(raw); body != "" {
			blanks := raw[:strings.Index(raw, body)]
			lines = append(lines, line{number: number, indent: len(blanks) + 7*strings.Count(blanks, "\t"), width: utf8.RuneCountInString(raw), body: body})
		}
		number++
	}
	return lines
}

// withoutMarkup takes a line out of its code span or bold type, or out of a Markdown or Jira table.
func withoutMarkup(raw string) string {
	body := strings.TrimSpace(raw)
	switch inner := strings.TrimPrefix(body, "`"); {
	case strings.HasSuffix(inner, "`") && strings.Count(inner, "`") == 1 && inner != "`":
		return strings.Replace(raw, "`", "", 2)
	case len(body) > 4 && strings.HasPrefix(body, "**") && strings.HasSuffix(body, "**"):
		return strings.Replace(raw, "**", "", 2)
	case len(body) > 1 && body[0] == '|' && strings.HasSuffix(body, "|"):
		return strings.TrimSpace(strings.ReplaceAll(body, "|", "  "))
	}
	return raw
}

var (
	// These match a table's or a description's first line, after a sentence or a prompt.
	lateHeader = regexp.MustCompile(`^(.*?(?:[a-z].*?\s|[:$#>*]))\s*((?:NAMESPACE|NAME|LAST SEEN)(?:(?:\s{2,}|\t)[A-Z]{2}| (?:NAME|CLUSTER|STATUS|READY|TYPE)\b).*)$`)
	lateName   = regexp.MustCompile(`^(.*[:$#>.])\s+(Name:\s.*)$`)
	afterName  = regexp.MustCompile(`^(?:Namespace|Roles|Labels):`)
)

// withoutStrayText moves output that was pasted after other text to the margin of its second line. That text stays
// only if it is the command.
func (r Reader) withoutStrayText(lines []line) []line {
	tidy := make([]line, 0, len(lines))
	for i, l := range lines {
		var match []string
		switch {
		case i+1 == len(lines):
		case afterName.MatchString(lines[i+1].body):
			match = lateName.FindStringSubmatch(l.body)
		case strings.Contains(l.body, "NAME") || strings.Contains(l.body, "LAST SEEN"):
			match = lateHeader.FindStringSubmatch(l.body)
		}
		if match != nil {
			if r.Command(match[1]) != nil {
				tidy = append(tidy, line{number: l.number, body: match[1]})
			}
			l.body, l.indent = match[2], lines[i+1].indent
		}
		tidy = append(tidy, l)
	}
	return tidy
}

// readWrappedHeader is readHeader for a first line that a terminal may have broken.
func readWrappedHeader(lines []line) (header, bool) {
	const narrowest, mostPieces = 60, 4
	h, ok := readHeader(lines[0])
	if !ok {
		return h, false
	}
	pieces := 1
	for ; pieces < min(len(lines), mostPieces); pieces++ {
		next := lines[pieces]
		if _, another := readHeader(next); another || next.number != lines[0].number+pieces || capitals.FindString(next.body) != next.body {
			break
		}
	}
	// A terminal may leave out the spaces at the end of a line, so the first row can show more of its width.
	width := 0
	for _, l := range lines[:min(len(lines), 2*pieces)] {
		width = max(width, l.width)
	}
	if pieces > 1 && width >= narrowest {
		h, ok = readHeader(joined(lines[:pieces], width))
		h.pieces, h.width = pieces, width
	}
	return h, ok
}

// readWrapped reads the row that starts on the first line, and returns how many lines it has.
func (h header) readWrapped(lines []line) (cells, int) {
	for pieces := min(h.pieces, len(lines)); pieces > 1; pieces-- {
		if row := h.aligned(split(joined(lines[:pieces], h.width), spacedCell)); row != nil {
			return row, pieces
		}
	}
	return h.read(lines[0]), 1
}

// joined puts each piece where it would stand on one line. A blank one has been left out, but the numbers show it.
func joined(pieces []line, width int) line {
	whole := pieces[0]
	for _, piece := range pieces[1:] {
		const farthest = 8
		column := min(piece.number-whole.number, farthest)*width + piece.indent
		whole.body += strings.Repeat(" ", max(0, column-whole.indent-utf8.RuneCountInString(whole.body))) + piece.body
	}
	return whole
}
