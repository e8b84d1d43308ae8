// Command genschema writes the JSON Schema of scenario files. It runs in the scenarios directory.
package main

import (
	"encoding/json"
	"log"
	"os"
	"reflect"

	"github.com/invopop/jsonschema"

	"github.com/vrepro/vrepro/scenarios/internal/format"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: genschema FILE")
	}
	schema, err := generate(".")
	if err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(os.Args[1], schema, 0o644); err != nil {
		log.Fatal(err)
	}
}

func generate(scenariosDir string) ([]byte, error) {
	reflector := &jsonschema.Reflector{Anonymous: true, ExpandedStruct: true, Mapper: special}
	// Comments are looked up by import path, which is the base joined with the directory.
	back, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Chdir(back) }()
	if err := os.Chdir(scenariosDir); err != nil {
		return nil, err
	}
	for _, dir := range []string{"internal/format", "../fixtures"} {
		if err := reflector.AddGoComments("github.com/vrepro/vrepro/scenarios", dir); err != nil {
			return nil, err
		}
	}
	schema := reflector.Reflect(&format.Document{})
	for _, definition := range schema.Definitions {
		allowParams(definition)
	}
	step := schema.Definitions["Step"]
	schema.Definitions["Step"] = &jsonschema.Schema{Description: step.Description, AnyOf: []*jsonschema.Schema{{Type: "string"}, step}}
	encoded, err := json.MarshalIndent(schema, "", "  ")
	return append(encoded, '\n'), err
}

func special(t reflect.Type) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[format.Duration]():
		return &jsonschema.Schema{Type: "string", Pattern: `^(0|([0-9.]+(ms|s|m|h))+)$`}
	case reflect.TypeFor[format.Named]():
		return &jsonschema.Schema{Type: "object"}
	case reflect.TypeFor[format.Value]():
		return &jsonschema.Schema{}
	}
	return nil
}

// allowParams lets $(name) stand for any value that is not free text already.
func allowParams(object *jsonschema.Schema) {
	for pair := object.Properties.Oldest(); pair != nil; pair = pair.Next() {
		property := pair.Value
		if property.Type == "string" && property.Pattern == "" && property.Enum == nil || property.Type == "" && property.Ref == "" {
			continue
		}
		param := &jsonschema.Schema{Type: "string", Pattern: `\$\(\w+\)`}
		pair.Value = &jsonschema.Schema{Description: property.Description, AnyOf: []*jsonschema.Schema{property, param}}
		property.Description = ""
	}
}
