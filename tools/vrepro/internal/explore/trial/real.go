package trial

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/scenarios"
)

// errCrashed ends a trial in which a real program has ended by itself. The game has its Signature.
var errCrashed = errors.New("a real program has crashed")

var numbers = regexp.MustCompile(`0x[0-9a-f]+|\d+`)

// crashSignature keeps of a program's last words only a panic's, since a log has names and times.
func crashSignature(failure *scenarios.Failure) string {
	signature := strings.Replace(failure.Expected, "not to crash", "crashes", 1)
	for line := range strings.Lines(failure.Found) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
			return fmt.Sprintf("%s with %.100s", signature, numbers.ReplaceAllString(line, "N"))
		}
	}
	return signature
}

// recoveredPanic looks for the line with which controller-runtime and client-go survive one.
func recoveredPanic(world *sim.World) (_ symptom, found bool) {
	const text = "Observed a panic"
	for _, program := range world.RealReports() {
		for _, line := range world.Logs() {
			if line.Component == program.Component && strings.Contains(line.Text, text) {
				return symptom{
					words: fmt.Sprintf("the real %s recovers from a panic", line.Component),
					claim: fmt.Sprintf("logs.exists(l, l.component == '%s' && l.text.contains('%s'))", line.Component, text),
				}, true
			}
		}
	}
	return symptom{}, false
}

// lacking keeps a gap in the world from passing for a defect of a real program.
func lacking(world *sim.World) error {
	reports := world.RealReports()
	if i := slices.IndexFunc(reports, func(r sim.RealReport) bool { return len(r.Lacking) > 0 }); i >= 0 {
		return fmt.Errorf("the world lacks what the real %s needs: %s", reports[i].Component, strings.Join(reports[i].Lacking, "; "))
	}
	return nil
}
