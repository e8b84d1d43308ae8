package cellib

import (
	"regexp"
	"testing"
)

func FuzzLineMatcherAgreesWithRegexp(f *testing.F) {
	for _, pattern := range []string{`(?i)failed to (keep|log ?out)|TASK`, `Task|`, `(keep)?alive`, `(kept)*`, `a+b{0,2}`, `^\d+$`, `(?i)ſk`, `(?s)calling.*x509:`, `(`} {
		for _, line := range []string{"", "Failed to LOGOUT", "a task", "alive", "42", "SK", "ta\u017f\u212a", "calling\nx509:"} {
			f.Add(pattern, line)
		}
	}
	f.Fuzz(func(t *testing.T, pattern, line string) {
		matches, err := lineMatcher(pattern)
		want, wantErr := regexp.MatchString(pattern, line)
		if (err == nil) != (wantErr == nil) || err == nil && matches(line) != want {
			t.Errorf("%q in %q: got the error %v, want %v and %v", pattern, line, err, want, wantErr)
		}
	})
}
