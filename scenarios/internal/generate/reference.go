package main

import (
	"bytes"
	_ "embed"
	"slices"
	"strings"
	"text/template"

	"github.com/invopop/jsonschema"

	"github.com/vrepro/vrepro/scenarios/internal/steps"
)

//go:embed steps.md.tmpl
var page string

type entry struct {
	Description, Examples string
	Fields                []field
}

type field struct {
	Meaning  string
	Required bool
	Choices  []any
}

func reference(reflector *jsonschema.Reflector) ([]byte, error) {
	describe := func(kind steps.Kind) (e entry) {
		e.Description, e.Examples = comment(reflector, kind)
		schema := actionSchema(reflector, kind)
		for pair := schema.Properties.Oldest(); pair != nil; pair = pair.Next() {
			meaning := strings.NewReplacer("\n", " ", "*", `\*`).Replace(asInFiles(pair.Value.Description, pair.Key))
			e.Fields = append(e.Fields, field{meaning, slices.Contains(schema.Required, pair.Key), pair.Value.Enum})
		}
		return e
	}
	var text bytes.Buffer
	functions := template.FuncMap{"describe": describe, "lower": strings.ToLower, "controllerTable": controllerTable}
	err := template.Must(template.New("").Funcs(functions).Parse(page)).Execute(&text, steps.Families())
	return text.Bytes(), err
}
