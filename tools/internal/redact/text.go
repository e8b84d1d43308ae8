// Package redact keeps secrets from leaving a site.
//
// Of an API object it keeps only the fields that fields.txt lists or a detector declares. Free text cannot be
// listed, so it is scrubbed by the rules of patterns.go. redact.awk does the same in the collection script, from the
// same list and rules.
package redact

import (
	"regexp"
	"strings"
	"sync"
)

// Mark stands where a value, or a part of one, was.
const Mark = "REDACTED"

const (
	// A string that has only dnsBytes is a name, and is never changed. Nor is a time.
	timeBytes   = "0123456789-:.TZ"
	dnsBytes    = "abcdefghijklmnopqrstuvwxyz0123456789./-"
	nameBytes   = dnsBytes + "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	keyOpening  = "PRIVATE KEY"
	longestLead = 512
)

type compiledRule struct {
	rule
	label, value *regexp.Regexp
}

var (
	compiledRules = sync.OnceValue(func() (all []compiledRule) {
		for _, r := range textRules() {
			all = append(all, compiledRule{r, longest("^(" + r.label + ")"), longest("^(" + r.value + ")")})
		}
		return all
	})
	bracketedStart, blockStart = longest(anchored(bracketed)), longest(anchored(block))
	wordEnding, stampStart     = longest(wordEnd), longest(stamp)
	keyEnding, isHarmless      = longest(keyLine), longest(harmless).MatchString
	isInventoryPath            = longest(inventoryPath).MatchString
)

// Text scrubs free text of credentials, keys and dumps of objects. It keeps the lines' numbers and timestamps.
func Text(text string) string {
	if consistsOf(text, dnsBytes) || consistsOf(text, timeBytes) {
		return text
	}
	var result strings.Builder
	var s scrubber
	// The text is copied up to done, and only once it has to change.
	done, at := 0, 0
	for line := range strings.Lines(text) {
		body := strings.TrimSuffix(line, "\n")
		start := len(stampStart.FindString(body[:min(len(body), longestLead)]))
		if scrubbed := s.line(body[start:]); scrubbed != body[start:] {
			if done == 0 {
				result.Grow(len(text))
			}
			result.WriteString(text[done : at+start])
			result.WriteString(scrubbed)
			done = at + len(body)
		}
		at += len(line)
	}
	if done == 0 {
		return text
	}
	result.WriteString(text[done:])
	return result.String()
}

// Error scrubs an error's message, which may quote what a server holds.
func Error(err error) error {
	if err == nil {
		return nil
	}
	return scrubbedError{err}
}

type scrubbedError struct{ error }

func (e scrubbedError) Error() string { return Text(e.error.Error()) }

func (e scrubbedError) Unwrap() error { return e.error }

// scrubber follows values that run over several lines.
type scrubber struct {
	// open means that a value goes on over the lines that are indented by more than depth.
	open  bool
	depth int
	inKey bool
}

func (s *scrubber) line(line string) string {
	// Diffs put a sign or a no-break space among the blanks.
	depth := len(line) - len(strings.TrimLeft(line, " \t+-\u00a0"))
	if depth == len(line) {
		return line
	}
	// A key may begin inside an open value, and outlast it.
	indent := line[:depth]
	if line = s.privateKeys(line); s.open && depth > s.depth {
		return indent + Mark
	}
	s.open, s.depth = false, depth
	lower := lowerASCII(line)
	for _, r := range compiledRules() {
		if !strings.Contains(lower, r.clue) {
			continue
		}
		for _, word := range r.words {
			if strings.Contains(lower, word) {
				line, lower = s.apply(r, word, line, lower)
			}
		}
	}
	return withoutBlobs(line)
}

// privateKeys redacts what lies between the first and the last line of a key in PEM form.
func (s *scrubber) privateKeys(line string) string {
	if s.inKey && !strings.Contains(line, keyOpening) {
		if at := keyEnding.FindStringIndex(line); at != nil {
			return strings.TrimLeft(line[:at[0]]+" "+Mark, " ")
		}
		s.inKey = strings.Contains(line, "Proc-Type:") || strings.Contains(line, "DEK-Info:")
		return line
	}
	before, rest, found := strings.Cut(line, keyOpening)
	if s.inKey = false; !found || !strings.Contains(before, "-BEGIN ") {
		return line
	}
	if end := strings.LastIndex(rest, "-----END "); end >= 0 && !strings.Contains(rest[end:], "-BEGIN ") {
		return before + keyOpening + "-----" + Mark + rest[end:]
	}
	s.inKey = true
	return before + keyOpening + "-----" + Mark
}

// apply redacts the value after each use of the word. It returns the line, and the same in lower case.
func (s *scrubber) apply(r compiledRule, word, line, lower string) (string, string) {
	var result strings.Builder
	done := 0
	for from := 0; ; {
		i := strings.Index(lower[from:], word)
		if i < 0 {
			break
		}
		at := from + i
		from = at + len(word)
		label := r.label.FindStringIndex(lead(lower[from:]))
		if label == nil {
			continue
		}
		start := from + label[1]
		value := r.value.FindStringIndex(lead(line[start:]))
		if value == nil || isHarmless(lead(lower[at:])) {
			continue
		}
		first, end := 0, len(line)-start
		switch r.ends {
		case byForm:
			first, end = s.extent(line[start:])
		case byPattern:
			end = value[1] - 1
		case atLineEnd:
		}
		if first < end {
			result.WriteString(line[done:start+first] + Mark)
			done, from = start+end, start+end
		}
	}
	if done == 0 {
		return line, lower
	}
	line = result.String() + line[done:]
	return line, lowerASCII(line)
}

// lead bounds the work on a long line.
func lead(text string) string { return text[:min(len(text), longestLead)] }

// extent returns the part to redact of the value with which the text starts. Its quotes or brackets stay.
func (s *scrubber) extent(text string) (first, end int) {
	if opening := blockStart.FindString(lead(text)); opening != "" || text == "" {
		s.open = true
		return len(opening), len(text)
	}
	if escapes := len(text) - len(strings.TrimLeft(text, `\`)); strings.HasPrefix(text[escapes:], `"`) || strings.HasPrefix(text[escapes:], `'`) {
		first, end = escapes+1, closingQuote(text, escapes, escapes)-escapes
	} else if first = len(bracketedStart.FindString(lead(text))); first > 0 {
		end = closingBracket(text, first-1)
	} else if at := wordEnding.FindStringIndex(text); at != nil {
		return 0, at[0]
	} else {
		return 0, len(text)
	}
	if end < first {
		s.open = true
		return first, len(text)
	}
	return first, end
}

// closingQuote finds the partner of the quote at that index, or returns -1. Each time that a string is quoted
// again its backslashes double, so their number before a quote tells how deep it is.
func closingQuote(text string, opening, escapes int) int {
	run := 0
	for i := opening + 1; i < len(text); i++ {
		if text[i] == text[opening] && run%(2*escapes+2) == escapes {
			return i
		}
		if run++; text[i] != '\\' {
			run = 0
		}
	}
	return -1
}

// closingBracket finds the partner of the bracket at that index, or returns -1. It passes over strings.
func closingBracket(text string, opening int) int {
	closing, depth, run := map[byte]byte{'{': '}', '[': ']'}[text[opening]], 0, 0
	for i := opening; i < len(text); i++ {
		switch text[i] {
		case text[opening]:
			depth++
		case closing:
			if depth--; depth == 0 {
				return i
			}
		case '"':
			if i = closingQuote(text, i, run); i < 0 {
				return -1
			}
		}
		if run++; text[i] != '\\' {
			run = 0
		}
	}
	return -1
}

// withoutBlobs redacts long runs of base64. Names in camel case have fewer capitals, and digests have none.
func withoutBlobs(line string) string {
	var result strings.Builder
	done, start, upper, lower, digits := 0, 0, 0, 0, 0
	for i := 0; i <= len(line); i++ {
		var c byte
		if i < len(line) {
			c = line[i]
		}
		switch {
		case 'A' <= c && c <= 'Z':
			upper++
		case 'a' <= c && c <= 'z':
			lower++
		case '0' <= c && c <= '9' || c == '+':
			digits++
		case c != '/':
			if n := i - start; n >= shortestBlob && 4*upper >= n && 6*lower >= n && digits > 0 && !isInventoryPath(line[start:min(i+4, len(line))]) {
				result.WriteString(line[done:start] + Mark)
				done = i
			}
			start, upper, lower, digits = i+1, 0, 0, 0
		}
	}
	if done == 0 {
		return line
	}
	return result.String() + line[done:]
}

// lowerASCII keeps every byte at its index.
func lowerASCII(text string) string {
	var lower strings.Builder
	lower.Grow(len(text))
	for _, c := range []byte(text) {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		lower.WriteByte(c)
	}
	return lower.String()
}

func consistsOf(text, bytes string) bool { return text != "" && strings.Trim(text, bytes) == "" }
