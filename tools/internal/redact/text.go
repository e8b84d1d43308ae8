// Package redact removes credentials and bootstrap data from text and from API objects.
package redact

import (
	"regexp"
	"strings"
)

// Mark stands where a value was.
const Mark = "REDACTED"

// A rule's pattern keeps its first group. Its clues are cheap to look for, and every match holds one.
type rule struct {
	clues   []string
	pattern *regexp.Regexp
}

var rules = []rule{
	{[]string{"private key"}, regexp.MustCompile(`(-----BEGIN [A-Z ]*PRIVATE KEY-----)[^-]*`)},
	{[]string{"@"}, regexp.MustCompile(`(://[^/:\s"]+:)[^/\s"]+(@)`)},
	{[]string{"bearer "}, regexp.MustCompile(`(?i)(bearer )[\w.~+/=-]{16,}`)},
	{[]string{"--token", "--password", "--certificate-key"}, regexp.MustCompile(`(--(?:token|password|certificate-key)[ =])[^\s"\\]+`)},
	{[]string{"passw", "token", "key-data"}, regexp.MustCompile(
		`(?i)((?:password|passwd|token|key-data)\\?["']?[ \t]*[=:][ \t]*\\?["'])(?:[^"'\\\n]|\\[^"\n])+`)},
	{[]string{"passw", "token", "key-data"}, regexp.MustCompile(`(?i)((?:password|passwd|token|key-data)[ \t]*[=:][ \t]*)[^\s"'\\]+`)},
	{[]string{"token"}, regexp.MustCompile(`()\b[a-z0-9]{6}\.[a-z0-9]{16}\b`)},
}

// Text redacts private keys, passwords and tokens where their form or their label shows them. It keeps the lines' numbers.
func Text(text string) string {
	lower := strings.ToLower(text)
	for i, rule := range rules {
		switch {
		case !containsAny(lower, rule.clues):
		case i == 0:
			text = rule.pattern.ReplaceAllStringFunc(text, func(key string) string {
				return rule.pattern.ReplaceAllString(key, "${1}"+Mark) + strings.Repeat("\n", strings.Count(key, "\n"))
			})
		default:
			text = rule.apply(text)
		}
	}
	return text
}

// apply spares the pattern the lines that have no clue, which is most of a log.
func (r rule) apply(text string) string {
	var result strings.Builder
	for line := range strings.Lines(text) {
		if containsAny(strings.ToLower(line), r.clues) {
			line = r.pattern.ReplaceAllString(line, "${1}"+Mark+"${2}")
		}
		result.WriteString(line)
	}
	return result.String()
}

func containsAny(text string, clues []string) bool {
	for _, clue := range clues {
		if strings.Contains(text, clue) {
			return true
		}
	}
	return false
}
