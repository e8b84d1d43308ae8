package scenarios

import _ "embed"

//go:embed scenario.schema.json
var schema string

// Schema returns the JSON Schema of scenario files, from which editors complete and check them.
func Schema() string { return schema }
