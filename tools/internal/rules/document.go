package rules

import (
	"math"

	"github.com/vrepro/vrepro/internal/config"
)

type (
	text  = config.Text
	texts = config.List[config.Text]
	// series is phrases in their order. Each may have several wordings.
	series = config.List[texts]
)

// document is a rules file as it is written.
type document struct {
	FormatVersion int  `yaml:"formatVersion"`
	Name          text `yaml:"name"`
	Order         int  `yaml:"order,omitempty"`
	Cause         text `yaml:"cause"`
	Workaround    text `yaml:"workaround"`
	Source        text `yaml:"source,omitempty"`
	Clear         text `yaml:"clear,omitempty"`
	Fix           struct {
		Flags   text  `yaml:"flags,omitempty"`
		Note    text  `yaml:"note,omitempty"`
		Related texts `yaml:"related,omitempty"`
	} `yaml:"fix,omitempty"`
	Versions struct {
		Affected text  `yaml:"affected,omitempty"`
		Fixed    text  `yaml:"fixed,omitempty"`
		Of       texts `yaml:"of,omitempty"`
		Seen     texts `yaml:"seen,omitempty"`
	} `yaml:"versions,omitempty"`
	Kinds    config.Map[text]                `yaml:"kinds,omitempty"`
	Logs     config.Map[text]                `yaml:"logs,omitempty"`
	Signs    config.Map[config.List[series]] `yaml:"signs,omitempty"`
	Let      config.Map[text]                `yaml:"let,omitempty"`
	Needs    texts                           `yaml:"needs,omitempty"`
	RuledOut config.List[claimDocument]      `yaml:"ruledOut,omitempty"`
	Rules    config.List[ruleDocument]       `yaml:"rules"`
	Pasted   config.List[symptomDocument]    `yaml:"pasted,omitempty"`
}

type claimDocument struct {
	When     text                          `yaml:"when"`
	Summary  text                          `yaml:"summary"`
	Evidence config.List[citationDocument] `yaml:"evidence,omitempty"`
}

type ruleDocument struct {
	Each        text                          `yaml:"each"`
	When        text                          `yaml:"when"`
	Confirm     text                          `yaml:"confirm,omitempty"`
	Verdict     text                          `yaml:"verdict,omitempty"`
	Continue    bool                          `yaml:"continue,omitempty"`
	Summary     text                          `yaml:"summary"`
	Unconfirmed text                          `yaml:"unconfirmed,omitempty"`
	Workaround  text                          `yaml:"workaround,omitempty"`
	Objects     texts                         `yaml:"objects,omitempty"`
	Explains    texts                         `yaml:"explains,omitempty"`
	Evidence    config.List[citationDocument] `yaml:"evidence,omitempty"`
}

type citationDocument struct {
	When text `yaml:"when,omitempty"`
	Of   text `yaml:"of,omitempty"`
	Text text `yaml:"text,omitempty"`
}

type symptomDocument struct {
	Phrases  series                        `yaml:"phrases,omitempty"`
	AnyOf    config.List[series]           `yaml:"anyOf,omitempty"`
	Except   config.List[series]           `yaml:"except,omitempty"`
	Until    texts                         `yaml:"until,omitempty"`
	Repeats  *int                          `yaml:"repeats,omitempty"`
	AtLeast  *int                          `yaml:"atLeast,omitempty"`
	Unless   texts                         `yaml:"unless,omitempty"`
	When     text                          `yaml:"when,omitempty"`
	Needs    texts                         `yaml:"needs,omitempty"`
	Summary  text                          `yaml:"summary"`
	Evidence config.List[citationDocument] `yaml:"evidence,omitempty"`
}

// Recognise tells a rules file, even one with mistakes, from a scenario.
func Recognise(data []byte) bool {
	root := config.Parse("", data).Root
	has := func(field string) bool { return config.Child(root, field) != nil }
	return (has("rules") || has("cause") || has("workaround")) && !has("arms") && !has("world")
}

// Order is a file's place in reports, without compiling it. Those that state none come last.
func Order(data []byte) int {
	order := math.MaxInt
	if node := config.Child(config.Parse("", data).Root, "order"); node != nil {
		_ = node.Decode(&order) // Parse reports a mistake.
	}
	return order
}
