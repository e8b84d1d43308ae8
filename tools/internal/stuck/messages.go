package stuck

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/tools/internal/gist"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

const (
	// longestBackOff is a little more than the 1000 s after which a controller retries at the latest.
	longestBackOff = 20 * time.Minute
	// leastRepeats is how often an error must be in a collected log.
	leastRepeats = 3
)

var (
	// routine matches the errors that healthy controllers log, and get over by retrying.
	routine = regexp.MustCompile(`the object has been modified|context canceled|too old resource version|watch chan error|use of closed network connection`)
	// The objects that a structured line names.
	namedKey     = regexp.MustCompile(`\b([A-Z]\w+)"?[=:]"([\w.-]+/[\w.-]+)"`)
	namedCluster = regexp.MustCompile(`\bCluster"?[=:]"([\w.-]+/[\w.-]+)"`)
)

// repeat is the lines of one log that give the same error.
type repeat struct {
	masked string
	count  int
	first  time.Time
	last   snapshot.Line
	// text is the gist of the last.
	text string
}

// messages groups errors, and knows which of them have been told already.
type messages struct {
	*survey
	names  gist.Names
	masked map[string]string
	told   []string
	// read holds the lines that were read as Events.
	read map[snapshot.Origin]bool
}

// surveyMessages finds the errors that keep coming in logs, in pasted text and in pasted events.
func (v *survey) surveyMessages(quotes []string) {
	m := &messages{survey: v, names: gist.NamesIn(v.site), masked: map[string]string{}, read: map[snapshot.Origin]bool{}}
	for _, quote := range quotes {
		m.told = append(m.told, m.mask(gist.Of(quote)), m.mask(quote))
	}
	for _, s := range v.stuck {
		m.told = append(m.told, m.mask(s.Cause.Text))
	}
	m.told = slices.Compact(slices.Sorted(slices.Values(m.told)))
	for _, kube := range v.site.Kubes() {
		for _, controller := range kube.Extras.AllLogs() {
			m.surveyLog(kube.Name, string(controller), kube.Logs[controller].Items, false)
		}
		if v.excerpt {
			m.surveyEvents(kube)
		}
	}
	if v.excerpt {
		m.surveyFragments()
		m.surveyLog("", "A program", v.site.Text, true)
	}
}

func (m *messages) mask(text string) string {
	if _, ok := m.masked[text]; !ok {
		m.masked[text] = m.names.Mask(text)
	}
	return m.masked[text]
}

// isTold also takes an error that a condition gives without the words that the log wraps it in.
func (m *messages) isTold(masked string) bool {
	const telling = 32 // bytes: a shorter ending, such as "not found", is common to many errors
	for len(masked) > 0 {
		if slices.ContainsFunc(m.told, func(told string) bool { return strings.Contains(told, masked) }) {
			return true
		}
		if _, masked, _ = strings.Cut(masked, ": "); len(masked) < telling {
			break
		}
	}
	return false
}

func (m *messages) surveyLog(cluster, program string, lines []snapshot.Line, pasted bool) {
	var repeats []*repeat
	byText, ends := map[string]*repeat{}, passageEnds(lines, pasted)
	end := map[*repeat]time.Time{}
	for i, line := range lines {
		text, failed := gist.Error(line)
		if !failed && m.excerpt {
			text, failed = m.looseWarning(lines[i:])
		}
		if !failed && pasted {
			text, failed = gist.Plain(line.Text)
			failed = failed && !follows(lines[i:], applied)
		}
		if !failed || routine.MatchString(text) {
			continue
		}
		r := byText[m.mask(text)]
		if r == nil {
			r = &repeat{masked: m.mask(text)}
			byText[r.masked], repeats = r, append(repeats, r)
		}
		// An error that comes back after a long silence is a new spell of it.
		if r.count == 0 || !m.excerpt && line.Dropped == 0 && line.At.Sub(r.last.At) > progressLimit {
			r.count, r.first = 0, line.At
		}
		r.count, r.last, r.text, end[r] = r.count+1+line.Dropped, line, text, ends[i]
	}
	slices.SortStableFunc(repeats, func(a, b *repeat) int { return cmp.Compare(b.count, a.count) })
	for _, r := range repeats {
		if m.goesOn(r, end[r], pasted) && !m.isTold(r.masked) && !m.namesExplained(r.last.Text) {
			m.reportRepeat(cluster, program, r)
		}
	}
}

var (
	// An event as a controller logs it, and as a row of kubectl's.
	warningLine = regexp.MustCompile(`type: 'Warning' reason: (.*)|^\s*(?:\d\w*\s+)?Warning\s+([A-Z][a-z]+[A-Z]\w+\s.*)`)
	normalLine  = regexp.MustCompile(`type: 'Normal' reason: '\w+Succeeded|^\s*(?:\d\w*\s+)?Normal\s+(?:Scheduled|Started|Success|\w+Succeeded)`)
	// applied is kubectl's answer to a later try.
	applied = regexp.MustCompile(`^\S+/\S+ (?:created|configured|patched|deleted)$`)
)

// looseWarning reads the first line as a Warning event that was pasted without its object, unless a success follows.
func (m *messages) looseWarning(lines []snapshot.Line) (string, bool) {
	if !strings.Contains(lines[0].Text, "Warning") || m.read[lines[0].Origin] {
		return "", false
	}
	match := warningLine.FindStringSubmatch(lines[0].Text)
	if match == nil || follows(lines, normalLine) {
		return "", false
	}
	return strings.Join(strings.Fields(match[1]+match[2]), " "), true
}

// follows reports whether a line soon after the first matches.
func follows(lines []snapshot.Line, pattern *regexp.Regexp) bool {
	const nearby = 20
	return slices.ContainsFunc(lines[1:min(len(lines), nearby)], func(line snapshot.Line) bool { return pattern.MatchString(line.Text) })
}

// passageEnds gives each line the last time of its log. In pasted text, a blank line or a fence ends a log.
func passageEnds(lines []snapshot.Line, pasted bool) []time.Time {
	ends := make([]time.Time, len(lines))
	for i, line := range slices.Backward(lines) {
		ends[i] = line.At
		if i+1 < len(lines) && (!pasted || strings.Trim(lines[i+1].Text, " `") != "" && lines[i+1].Source == line.Source) {
			ends[i] = ends[i+1]
		}
	}
	return ends
}

// goesOn reports an error that has not been overcome. With each failure a controller doubles its wait, so the next
// try comes after about as long as the error has lasted.
func (m *messages) goesOn(r *repeat, end time.Time, pasted bool) bool {
	span := r.last.At.Sub(r.first)
	switch {
	case !m.excerpt || r.last.Origin.Bundle:
		return r.count >= leastRepeats && span >= failureLimit && !m.lasted(r.last.At, longestBackOff)
	case pasted:
		// People paste a repeating line once, with the lines around it.
		return end.Sub(r.last.At) <= min(2*span+time.Minute, longestBackOff)
	}
	return end.Sub(r.last.At) <= min(2*span+time.Second, longestBackOff)
}

// namesExplained reports a line about an object whose trouble has a known cause.
func (m *messages) namesExplained(line string) bool {
	for _, match := range namedKey.FindAllStringSubmatch(line, -1) {
		for object := range m.explained {
			if object.Object == match[1]+" "+match[2] {
				return true
			}
		}
	}
	return false
}

func (m *messages) reportRepeat(cluster, program string, r *repeat) {
	if match := namedCluster.FindStringSubmatch(r.last.Text); match != nil {
		cluster = match[1]
	}
	s := Stuck{Cluster: cluster, Object: program, State: "logs an error", Since: r.first, Last: r.last.At, Count: r.count,
		Chain: []string{program}, Cause: Quote{r.last.Source, r.text, r.last.Origin}, likelihood: loggedError}
	if r.count > 1 {
		s.State = fmt.Sprintf("logs an error %d times", r.count)
	} else {
		s.likelihood = waiting
	}
	s.Missing, s.InVCenter = m.missing(cluster, snapshot.Raw{})
	m.stuck = append(m.stuck, s)
}

// surveyEvents finds the Warnings that are the last news of objects which the evidence lacks. An object that is
// there is judged by its own state.
func (m *messages) surveyEvents(kube *snapshot.Kube) {
	present := map[string]bool{}
	for _, other := range m.site.Kubes() {
		for _, list := range other.Raw {
			for _, object := range list.Items {
				present[object.String()] = true
			}
		}
	}
	for _, event := range kube.Of(snapshot.KindEvent).Items {
		about, text := subject(event), eventText(event)
		key := inCluster{kube.Name, about.String()}
		m.read[event.Origin] = true
		if !isWarning(event) || m.events[key].Ref != event.Ref || present[key.Object] || m.explained[key] || routine.MatchString(text) || m.isTold(m.mask(text)) {
			continue
		}
		m.told = append(m.told, m.mask(text))
		s := Stuck{Cluster: kube.Name, Object: strings.TrimSpace(key.Object), State: "has a warning", Since: event.Fields().Time("firstTimestamp"), Last: eventTime(event),
			Count: max(int(event.Fields().Int("count")), 1), Cause: Quote{"its event", text, event.Origin}, likelihood: loggedError}
		s.Object = cmp.Or(s.Object, "An object")
		s.Chain = []string{s.Object}
		s.Missing, s.InVCenter = m.missing(kube.Name, snapshot.Raw{Ref: about})
		m.stuck = append(m.stuck, s)
	}
}
