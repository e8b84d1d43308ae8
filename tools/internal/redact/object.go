package redact

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
)

// These patterns match a field's name in lower case. They suit awk too, so that the collection script can share them.
const (
	// SecretFields have every string below them redacted, as has the value beside a name that matches.
	SecretFields = `^(files|users?|env|args|command|ignition|cloudconfig|customvmxkeys|vappconfig|sysprep|extraconfig|trust)$` +
		`|commands$|passw|token|secret|credential|privatekey|certificatekey|userdata|last-applied|conversion-data|original`
	// PlainFields hold names and labels, which a diagnosis needs, even inside a secret field.
	PlainFields = `^(name|path|labels|matchlabels|nodeselector)$|(secretname|secretref)$`
	// KeptWord survives redaction, because a bootstrap command that calls it is evidence.
	KeptWord = "machineadm"
)

var secretField, plainField = regexp.MustCompile(SecretFields), regexp.MustCompile(PlainFields)

// Object redacts a JSON manifest. Its structure stays, so that it still decodes into its type.
func Object(manifest []byte) (json.RawMessage, error) {
	decoder := json.NewDecoder(bytes.NewReader(manifest))
	decoder.UseNumber()
	var object any
	if err := decoder.Decode(&object); err != nil {
		return nil, err
	}
	return json.Marshal(walk(object, false))
}

// Decoded redacts a decoded manifest in place.
func Decoded(object map[string]any) { walk(object, false) }

func walk(value any, secret bool) any {
	switch value := value.(type) {
	case string:
		return scalar(value, secret)
	case []any:
		for i, item := range value {
			value[i] = walk(item, secret)
		}
	case map[string]any:
		name, _ := value["name"].(string)
		for key, field := range value {
			if lower := strings.ToLower(key); !plainField.MatchString(lower) {
				namedSecret := key == "value" && secretField.MatchString(strings.ToLower(name))
				value[key] = walk(field, secret || namedSecret || secretField.MatchString(lower))
			}
		}
	}
	return value
}

func scalar(value string, secret bool) string {
	switch {
	case !secret:
		return Text(value)
	case strings.Contains(value, KeptWord):
		return Mark + " " + KeptWord
	}
	return Mark
}
