// Command generate writes the JSON Schema of scenario files and the step reference, from the registry of steps and
// their doc comments, and the tables of the components' decisions. It runs in the scenarios directory.
package main

import (
	"encoding/json"
	"errors"
	"log"
	"os"
	"reflect"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/vrepro/vrepro/scenarios/internal/steps"
)

func main() {
	files, err := generate()
	for path, content := range files {
		err = errors.Join(err, os.WriteFile(path, content, 0o644))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func generate() (map[string][]byte, error) {
	reflector := &jsonschema.Reflector{Anonymous: true, ExpandedStruct: true, FieldNameTag: "yaml", Mapper: scalars}
	// Comments are looked up by import path, which is the base joined with the directory.
	for _, dir := range []string{"internal/document", "internal/steps", "../fixtures"} {
		if err := reflector.AddGoComments("github.com/vrepro/vrepro/scenarios", dir, jsonschema.WithFullComment()); err != nil {
			return nil, err
		}
	}
	page, pageErr := reference(reflector)
	schema, schemaErr := json.MarshalIndent(fileSchema(reflector), "", "  ")
	decisions, decisionsErr := components()
	if err := errors.Join(pageErr, schemaErr, decisionsErr); err != nil {
		return nil, err
	}
	return map[string][]byte{"scenario.schema.json": append(schema, '\n'), "../docs/steps.md": page, componentsPage: decisions}, nil
}

// comment returns a step's description, and its examples as the items of a YAML list.
func comment(reflector *jsonschema.Reflector, kind steps.Kind) (description, examples string) {
	t := reflect.TypeOf(kind.Action)
	for line := range strings.Lines(reflector.CommentMap[t.PkgPath()+"."+t.Name()] + "\n") {
		switch example, isExample := strings.CutPrefix(line, "\t"); {
		case !isExample:
			description += strings.TrimPrefix(line, "  ")
		case strings.HasPrefix(example, " "):
			examples += "  " + example
		default:
			examples += "- " + example
		}
	}
	return asInFiles(strings.TrimSpace(description), kind.Name), examples
}

// asInFiles replaces the Go name with which a doc comment begins.
func asInFiles(comment, name string) string {
	if first, rest, _ := strings.Cut(comment, " "); strings.EqualFold(first, name) {
		return "`" + name + "` " + rest
	}
	return comment
}
