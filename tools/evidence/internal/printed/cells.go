package printed

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// header is a table's first line. Its headings are in upper case, without spaces and hyphens.
type header struct {
	headings []string
	// starts are their columns on the screen. It is nil for a header that was assumed.
	starts []int
	// pieces is into how many lines of that width a terminal has broken it. Both are zero if it is whole.
	pieces, width int
}

// cells are a row's, by heading. One that is known to be empty is there, and one that cannot be told is not.
type cells map[string]string

var (
	// capitals matches the headings, without a remark after them.
	capitals = regexp.MustCompile(`^(?:[A-Z][A-Z\d()/%_.-]*(?:\s+|$))*`)
	// remark is what people put after a row to point at it.
	remark = regexp.MustCompile(`\s+(?:<+[-=]+|<<|←|#|//)(?:\s.*)?$`)
	// kubectl puts at least two spaces between cells, and at most one inside a cell.
	spacedCell = regexp.MustCompile(`[^ \t]+(?: [^ \t]+)*`)
	// These find the cells of a table whose spaces a web page has collapsed.
	collapsedHeading = regexp.MustCompile(`LAST SEEN|FIRST SEEN|NODE (?:NAME|SELECTOR)|PROVIDER ID|FAILURE DOMAIN|NOMINATED NODE|READINESS GATES|ACCESS MODES|` +
		`RECLAIM POLICY|API SERVER AVAILABLE|MIN AVAILABLE|MAX UNAVAILABLE|ALLOWED DISRUPTIONS|UP TO DATE|CONTROL PLANE|POOL (?:NAME|KIND)|` +
		`\b(?:CP|W|TKR|DISPLAY|OS|HARDWARE) \S+|\S+`)
	collapsedCell = regexp.MustCompile(`(?:[│├└─ ]*!! DELETED !! |[│├└─][│├└─ ]*)?(?:\w+ - )?(?:\d+ \w+\.\.\.|\S+(?: \([^)]*(?: ago| over \w+)\))?)`)
)

func readHeader(l line) (h header, ok bool) {
	if !strings.HasPrefix(l.body, "NAME") && !strings.HasPrefix(l.body, "LAST SEEN") {
		return h, false
	}
	l.body = strings.TrimSpace(capitals.FindString(l.body))
	pattern := spacedCell
	if !strings.Contains(l.body, "  ") && !strings.Contains(l.body, "\t") {
		pattern = collapsedHeading
	}
	var texts []string
	texts, h.starts = split(l, pattern)
	for _, text := range texts {
		heading := strings.NewReplacer(" ", "", "-", "").Replace(text)
		// Cluster API has a condition and a count that are both headed AVAILABLE. The condition comes first.
		if i := slices.Index(h.headings, heading); i >= 0 {
			h.headings[i] += "?"
		}
		h.headings = append(h.headings, heading)
	}
	return h, len(texts) > 1 && slices.Contains([]string{"NAME", "NAMESPACE", "LASTSEEN"}, h.headings[0])
}

func (h header) has(heading string) bool { return slices.Contains(h.headings, heading) }

// split returns the line's cells, and the column in which each starts. A table has few, so the last takes what is left.
func split(l line, cell *regexp.Regexp) (texts []string, starts []int) {
	const most = 64
	for i, span := range cell.FindAllStringIndex(l.body, most) {
		if i == most-1 {
			span[1] = len(l.body)
		}
		texts, starts = append(texts, l.body[span[0]:span[1]]), append(starts, l.indent+utf8.RuneCountInString(l.body[:span[0]]))
	}
	return texts, starts
}

// read returns nil if the line is no row of the table.
func (h header) read(l line) cells {
	if !h.has("MESSAGE") {
		l.body = remark.ReplaceAllString(l.body, "")
	}
	texts, starts := split(l, spacedCell)
	if row := h.aligned(texts, starts); row != nil {
		return row
	}
	// People edit names, which shifts the cells after them.
	if len(texts) > 1 {
		if row := h.byShape(texts); row != nil {
			return row
		}
	}
	words, _ := split(l, collapsedCell)
	return h.byShape(words)
}

// aligned takes a row whose every cell stands under a heading. The terminal may have cut off its end.
func (h header) aligned(texts []string, starts []int) cells {
	row, next := cells{}, 0
	for i, text := range texts {
		column := slices.Index(h.starts, starts[i])
		if i == 0 && column < 0 && len(h.starts) > 1 && starts[0] < h.starts[1] {
			column = 0
		}
		if next > 0 && h.headings[next-1] == "MESSAGE" && column < 0 {
			row["MESSAGE"] += " " + text
			continue
		}
		if column < next || !fits(h.headings[column], text) {
			return nil
		}
		for ; next < column; next++ {
			row[h.headings[next]] = ""
		}
		row[h.headings[column]], next = text, column+1
	}
	if len(row) < 2 {
		return nil
	}
	return row
}

// byShape places the cells as far left as their shapes allow, and then as far right. It keeps those that land in the
// same column both times, and so never guesses.
func (h header) byShape(texts []string) cells {
	headings, row := h.headings, cells{}
	// Free text runs to the end of the line.
	free := slices.IndexFunc(headings, func(heading string) bool { return heading == "MESSAGE" || heading == "OSIMAGE" })
	if free >= 0 && (len(texts) > len(headings) || headings[free] == "MESSAGE") {
		headings = headings[:free]
	}
	left := place(headings, texts)
	if len(left) < len(texts) && len(headings) == len(h.headings) {
		return nil
	}
	if rest := texts[len(left):]; len(rest) > 0 {
		row[h.headings[free]], texts = strings.Join(rest, " "), texts[:len(left)]
	}
	// AGE is never empty, so no cell before it can be meant for a later column.
	if len(left) > 0 && headings[left[len(left)-1]] == "AGE" {
		headings = headings[:left[len(left)-1]+1]
	}
	right, sure, telling := place(reversed(headings), reversed(texts)), true, false
	for i, column := range left {
		// The cells that name the object are never empty.
		if naming := i == column && strings.HasPrefix(headings[i], "NAME") || i == 0; naming || column == len(headings)-1-right[len(texts)-1-i] {
			row[headings[column]] = texts[i]
			telling = telling || !naming && shapes[headings[column]] != nil
		} else {
			sure = false
		}
	}
	if !telling || left[0] != 0 || slices.Contains(headings, "AGE") && row["AGE"] == "" {
		return nil
	}
	for _, heading := range headings[:left[len(left)-1]] {
		if _, placed := row[heading]; sure && !placed {
			row[heading] = ""
		}
	}
	return row
}

// place returns the first column that each text fits, in order, for as many texts as find one.
func place(headings, texts []string) (columns []int) {
	for column, heading := range headings {
		if len(columns) < len(texts) && fits(heading, texts[len(columns)]) {
			columns = append(columns, column)
		}
	}
	return columns
}

func reversed(texts []string) []string {
	texts = slices.Clone(texts)
	slices.Reverse(texts)
	return texts
}

func fits(heading, text string) bool {
	return shapes[heading] == nil || text == "<none>" && heading != "AGE" || shapes[heading].MatchString(text)
}

// shapes say what can stand under a heading, whatever the kind.
var shapes = func() map[string]*regexp.Regexp {
	all := map[string]*regexp.Regexp{}
	for headings, shape := range map[string]string{
		"AGE SINCE":                             ageShape,
		"LASTSEEN FIRSTSEEN":                    intervalShape,
		"PROVIDERID":                            `\w+://\S*`,
		"PHASE":                                 `[A-Z][A-Za-z]+`,
		"STATUS REASON":                         `[A-Z]\S*(?: ?@ ?\S+)?`,
		"SEVERITY":                              `Error|Warning|Info`,
		"VERSION":                               `v\d\S*|\d+\.\d\S*`,
		"POWERSTATE":                            `(?i)powered\w+|suspended`,
		"READY AVAILABLE AVAILABLE? UPTODATE":   `(?i)true|false|unknown|\d+(?:/\d+)?`,
		"PAUSED INITIALIZED APISERVERAVAILABLE": `(?i)true|false|unknown`,
		"ATTACHED PROVISIONED":                  `true|false`,
		"RESTARTS":                              `\d+(?: \(.* ago\))?`,
		"CAPACITY":                              `\d+\w*`,
		"ACCESSMODES":                           `R[WO][OX]\S*`,
		"IP INTERNALIP EXTERNALIP IPADDR PRIMARYIP PRIMARYIP4":            `[\dA-Fa-fXx*]*[.:][\dA-Fa-fXx*.:]+`,
		"REPLICAS DESIRED CURRENT UPDATED UNAVAILABLE ALLOWEDDISRUPTIONS": `\d+(?:/\d+)?`,
		// People put "<name>" or "XXX" for a name, but no word like a phase.
		"CLUSTER CLUSTERCLASS NODENAME NODE FAILUREDOMAIN ZONE VOLUME": `[a-z0-9<*][^\s:]*|[A-Z]{2}[^\s:]*`,
	} {
		for heading := range strings.FieldsSeq(headings) {
			all[heading] = regexp.MustCompile(`^(?:` + shape + `)$`)
		}
	}
	return all
}()
