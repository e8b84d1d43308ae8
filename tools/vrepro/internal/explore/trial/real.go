package trial

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/scenarios"
)

// errDecided ends a trial early, with a real program that has crashed or spins. The game has its Signature and Ending.
var errDecided = errors.New("the trial is decided")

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

// mostRetries in a minute is about three times what controller-runtime's back-off allows one object.
const mostRetries = 40

var failedReconcile = regexp.MustCompile(`^"Reconciler error" .* (controller="\w+") controllerGroup=\S* controllerKind=\S* (\S+)`)

// conflict is how a write fails while the program's cache lags, also in the words of Cluster API's patch helper.
// The late events then wake it as often as they come, which is no fault of its back-off.
var conflict = regexp.MustCompile(`the object has been modified|failed to patch status conditions: timed out`)

// spinning looks for a real controller that retries an object with no back-off. To sit that out would take minutes.
func spinning(lines []sim.LogLine, now time.Time) (_ symptom, found bool) {
	retries := map[[3]string]int{}
	for i := len(lines) - 1; i >= 0 && now.Sub(lines[i].At) < time.Minute; i-- {
		if line := lines[i]; line.Error {
			match := failedReconcile.FindStringSubmatch(line.Text)
			if match == nil || conflict.MatchString(line.Text) {
				continue
			}
			object := [3]string{line.Component, match[1], match[2]}
			if retries[object]++; retries[object] >= mostRetries {
				return symptom{
					words: fmt.Sprintf("the real %s retries with no back-off", line.Component),
					claim: fmt.Sprintf("logs.filter(l, l.component == '%s' && now - l.at < duration('1m') && "+
						"l.text.contains('Reconciler error') && l.text.contains('%s')).size() >= %d", line.Component, match[1], mostRetries),
				}, true
			}
		}
	}
	return symptom{}, false
}

// waitOnReal is wait in short parts, between which it looks for a program that spins.
func (g *game) waitOnReal(ctx context.Context, d time.Duration) error {
	const part = 5 * time.Second
	for world := g.session.World; d > 0; d -= part {
		if err := g.advance(ctx, min(d, part)); err != nil {
			return err
		}
		if symptom, found := spinning(world.Logs(), world.Now()); found {
			g.Signature = symptom.words
			g.conclude(expect(time.Minute, 0, symptom.words, symptom.claim))
			return errDecided
		}
	}
	return nil
}

// lacking keeps a gap in the world from passing for a defect of a real program.
func lacking(world *sim.World) error {
	reports := world.RealReports()
	if i := slices.IndexFunc(reports, func(r sim.RealReport) bool { return len(r.Lacking) > 0 }); i >= 0 {
		return fmt.Errorf("the world lacks what the real %s needs: %s", reports[i].Component, strings.Join(reports[i].Lacking, "; "))
	}
	return nil
}
