// Package chart turns an arm's artifacts into lanes of states and events, which the page only has to draw.
package chart

// Chart is one arm's timeline. Its times are virtual seconds from the arm's start.
type Chart struct {
	Seconds float64 `json:"seconds"`
	Lanes   []*Lane `json:"lanes"`
	Events  []Event `json:"events"`
	// Order lists the events that acted on the world, as they happened. Two arms part where theirs differ.
	Order []int `json:"order"`
}

// margin is how far the chart reaches beyond the arm at both ends, so that its first and last states have a width.
const margin = 1

// Lane holds the rows of one kind.
type Lane struct {
	Name string `json:"name"`
	// Closed lanes are details, which show on request.
	Closed bool   `json:"closed,omitempty"`
	Rows   []*Row `json:"rows"`

	byName map[string]*Row
}

// Row is one object's life, or one sort of event.
type Row struct {
	Name string `json:"name"`
	// Group is equal in rows that fold into one, and says what they have in common.
	Group string  `json:"group,omitempty"`
	Spans []Span  `json:"spans"`
	Marks []*Mark `json:"marks"`

	byKey map[string]*Mark
	// alive says that the last span has not ended.
	alive bool
}

// Tone decides a colour.
type Tone string

const (
	plain Tone = "plain"
	good  Tone = "good"
	busy  Tone = "busy"
	warn  Tone = "warn"
	bad   Tone = "bad"
	fault Tone = "fault"
	// failed is only for what failed the arm. An incident that is reproduced is merely bad.
	failed Tone = "failed"
)

// Span is a state.
type Span struct {
	From  float64 `json:"from"`
	To    float64 `json:"to"`
	Label string  `json:"label"`
	Tone  Tone    `json:"tone"`
	// Event is the index of the one that began it.
	Event int `json:"event"`
}

// Mark is an event, with its repeats if it has any.
type Mark struct {
	// Label is written on the chart. Most single events have none.
	Label  string `json:"label,omitempty"`
	Tone   Tone   `json:"tone"`
	Events []int  `json:"events"`

	// repeated is the Label that it gets once it is folded.
	repeated string
}

// Event is what a click shows.
type Event struct {
	At    float64 `json:"at"`
	Title string  `json:"title"`
	// Source says who acted, and where.
	Source string `json:"source,omitempty"`
	// Subject is the name to look for in the logs.
	Subject string   `json:"subject,omitempty"`
	Text    []string `json:"text,omitempty"`
	Change  []Field  `json:"change,omitempty"`
	// Logger is set if the Text is from a log, and says whose. Error says that it reports one.
	Logger string `json:"logger,omitempty"`
	Error  bool   `json:"error,omitempty"`
}

// Field is one changed value. Old or New is empty where the field is absent.
type Field struct {
	Path string `json:"path"`
	Old  string `json:"old,omitempty"`
	New  string `json:"new,omitempty"`
}

func (l *Lane) row(name string) *Row {
	if l.byName[name] == nil {
		l.byName[name] = &Row{Name: name, Spans: []Span{}, Marks: []*Mark{}, byKey: map[string]*Mark{}}
		l.Rows = append(l.Rows, l.byName[name])
	}
	return l.byName[name]
}

// state is a Span without its times. The zero value is absence.
type state struct {
	label string
	tone  Tone
}

func (r *Row) enter(s state, at float64, event int) {
	if r.alive {
		last := &r.Spans[len(r.Spans)-1]
		if last.Label == s.label {
			return
		}
		last.To = at
	}
	if r.alive = s.label != ""; r.alive {
		r.Spans = append(r.Spans, Span{From: at, To: at, Label: s.label, Tone: s.tone, Event: event})
	}
}

// add takes events with the same key for repeats. An empty key is like no other.
func (r *Row) add(key string, mark Mark, event int) {
	if key == "" || r.byKey[key] == nil {
		r.byKey[key] = &mark
		r.Marks = append(r.Marks, &mark)
	}
	r.byKey[key].Events = append(r.byKey[key].Events, event)
}
