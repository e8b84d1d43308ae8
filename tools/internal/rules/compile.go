package rules

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/ext"
	"go.yaml.in/yaml/v3"

	"github.com/vrepro/vrepro/internal/suggest"
)

const (
	selfName = "self"
	itName   = "it"
)

func objectsType() *cel.Type { return cel.ListType(cel.MapType(cel.StringType, cel.DynType)) }

// variableTypes has the variables that are not lists of API objects.
func variableTypes() map[string]*cel.Type {
	return map[string]*cel.Type{
		selfName: cel.DynType, "now": cel.TimestampType, "cluster": cel.StringType, "logs": cel.ListType(lineType),
		"vcenter.vms": cel.ListType(vmType), "vcenter.templates": cel.ListType(vmType), "vcenter.tasks": cel.ListType(taskType),
		"vcenter.sessions": cel.IntType, "vcenter.host": cel.StringType, "vcenter.thumbprint": cel.StringType, "vcenter.thumbprintSHA256": cel.StringType,
	}
}

func scalarNames() []string {
	return []string{"vcenter.sessions", "vcenter.host", "vcenter.thumbprint", "vcenter.thumbprintSHA256"}
}

func (f *File) listNames() []string {
	names := []string{"logs", "vcenter.vms", "vcenter.templates", "vcenter.tasks"}
	for name := range f.kinds {
		names = append(names, name, "workload."+name)
	}
	return names
}

func (f *File) variableNames() []string {
	return slices.Concat(f.listNames(), slices.Collect(maps.Keys(variableTypes())), slices.Collect(maps.Keys(f.lets)))
}

// baseEnv has what every file has. It takes a few milliseconds to make, and never changes.
var baseEnv = sync.OnceValues(func() (*cel.Env, error) {
	options := []cel.EnvOption{cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(), ext.Lists(), ext.Sets(), ext.Bindings(),
		cel.ASTValidators(cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals(), cel.ValidateRegexLiterals())}
	for name, celType := range variableTypes() {
		options = append(options, cel.Variable(name, celType))
	}
	for name := range usualKinds() {
		options = append(options, cel.Variable(name, objectsType()), cel.Variable("workload."+name, objectsType()))
	}
	for name, f := range functions() {
		options = append(options, f.declaration(name))
	}
	env, err := cel.NewEnv(options...)
	if err != nil {
		return nil, err
	}
	if env, err = env.Extend(cel.CustomTypeProvider(recordTypes{env.CELTypeProvider(), recordFields()})); err != nil {
		return nil, err
	}
	// Once it has checked anything, the environments that extend it share its declarations.
	_, issues := env.Compile("true")
	return env, issues.Err()
})

// expression is checked CEL.
type expression struct {
	// place is "file:line".
	place  string
	output *cel.Type
	tree   ast.Expr
	// perItem means that it depends on self.
	perItem bool
	// program is planned on first use. Most of a file is never reached on a healthy site.
	program func() (cel.Program, error)
}

// expression returns nil if the node is absent or wrong.
func (p *parser) expression(node *yaml.Node) *expression {
	if !p.scalar(node) {
		return nil
	}
	// YAML drops a "! " at the start without a trace, which would turn a condition into its opposite.
	if line := []rune(p.lines[min(node.Line, len(p.lines))-1]); node.Column <= len(line) && strings.HasPrefix(string(line[node.Column-1:]), "! ") {
		p.fail(node, "YAML takes a leading ! for a tag; put the expression in quotes")
		return nil
	}
	return p.compile(node, node.Value)
}

func (p *parser) condition(node *yaml.Node) *expression {
	x := p.expression(node)
	if x != nil && !x.output.IsAssignableType(cel.BoolType) {
		p.fail(node, "CEL: this is of type %s, and must be true or false", x.output)
	}
	return x
}

func (p *parser) compile(node *yaml.Node, source string) *expression {
	env := p.env
	checked, issues := env.Compile(source)
	if issues.Err() != nil {
		p.explain(node, source, issues.Errors()[0])
		return nil
	}
	tree := checked.NativeRep()
	x := &expression{place: fmt.Sprintf("%s:%d", p.file, node.Line), output: checked.OutputType(), tree: tree.Expr()}
	for _, reference := range tree.ReferenceMap() {
		x.perItem = x.perItem || reference.Name == selfName || p.lets[reference.Name] != nil && p.lets[reference.Name].perItem
	}
	for _, call := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.CallKind)) {
		p.check(node, p.checkCall(call.AsCall()))
	}
	x.program = sync.OnceValues(func() (cel.Program, error) {
		return env.Program(checked, cel.CustomDecoratorV2(newPlan(tree).decorate), cel.EvalOptions(cel.OptOptimize))
	})
	return x
}

// checkCall checks the arguments that name evidence, which must be known before anything is collected.
func (p *parser) checkCall(call ast.CallExpr) error {
	literal := func(i int) (string, bool) {
		text, ok := call.Args()[i].AsLiteral().(types.String)
		return string(text), ok
	}
	switch call.FunctionName() {
	case "log", "workload.log":
		if name, ok := literal(0); ok {
			return p.checkLog(name)
		}
		return errors.New("name the log with a string in quotes")
	case "objects":
		if name, ok := literal(1); ok {
			return suggest.Check("resource", name, slices.Collect(maps.Keys(p.kinds)))
		}
		return errors.New("name the resource with a string in quotes")
	}
	return nil
}

var (
	undeclared = regexp.MustCompile(`undeclared reference to '([^']*)'`)
	undefined  = regexp.MustCompile(`undefined field '([^']*)'`)
	dottedName = regexp.MustCompile(`^(workload|vcenter)\.\w+`)
)

func (p *parser) explain(node *yaml.Node, source string, issue *cel.Error) {
	lines := strings.Split(source, "\n")
	line := []rune(lines[min(max(0, issue.Location.Line()-1), len(lines)-1)])
	rest := string(line[min(max(0, issue.Location.Column()), len(line)):])
	name, field := undeclared.FindStringSubmatch(issue.Message), undefined.FindStringSubmatch(issue.Message)
	switch {
	case field != nil:
		var fields []string
		for _, record := range recordFields() {
			fields = slices.AppendSeq(fields, maps.Keys(record))
		}
		if slices.Contains(fields, field[1]) {
			p.fail(node, "CEL: this value has no field %q; docs/rules.md lists the fields", field[1])
		} else {
			p.check(p.near(node, field[1]), suggest.Unknown("CEL field", field[1], fields))
		}
	case name == nil:
		p.fail(node, "CEL: %s, at %.60q", issue.Message, rest)
	case strings.HasPrefix(rest, "("):
		known := slices.DeleteFunc(slices.Collect(maps.Keys(p.env.Functions())), func(name string) bool { return strings.ContainsAny(name, "@_") })
		p.check(p.near(node, name[1]), suggest.Unknown("CEL function", name[1], append(known, "all", "exists", "exists_one", "filter", "map", "has")))
	default:
		if dotted := dottedName.FindString(rest); dotted != "" {
			name[1] = dotted
		}
		p.check(p.near(node, name[1]), suggest.Unknown("CEL variable", name[1], p.variableNames()))
	}
}

// near finds the line of a word in an expression that YAML has folded.
func (p *parser) near(node *yaml.Node, word string) *yaml.Node {
	whole := regexp.MustCompile(`\b` + regexp.QuoteMeta(word) + `\b`)
	for i := node.Line; i <= len(p.lines) && node.Style&(yaml.FoldedStyle|yaml.LiteralStyle) != 0; i++ {
		if i > node.Line && whole.MatchString(p.lines[i-1]) {
			return &yaml.Node{Line: i}
		}
	}
	return node
}

// template is text with holes, written $(expression).
type template []piece

type piece struct {
	text string
	hole *expression
}

func (p *parser) template(node *yaml.Node) (t template) {
	for rest := p.text(node); rest != ""; {
		text, after, found := strings.Cut(rest, "$(")
		if !found {
			return append(t, piece{text: text})
		}
		if literal, escaped := strings.CutSuffix(text, "$"); escaped {
			t, rest = append(t, piece{text: literal + "$("}), after
			continue
		}
		end := closingBracket(after)
		if end < 0 {
			p.fail(node, "a $( is not closed; write $$( for those two characters")
			return nil
		}
		t, rest = append(t, piece{text: text, hole: p.compile(node, after[:end])}), after[end+1:]
	}
	return t
}

// closingBracket skips nested brackets and strings. It returns -1 if there is none.
func closingBracket(text string) int {
	depth, quote := 0, byte(0)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '"':
			quote = c
		case c == '(':
			depth++
		case c == ')':
			if depth--; depth < 0 {
				return i
			}
		}
	}
	return -1
}

func timestamp(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format(time.RFC3339)
}
