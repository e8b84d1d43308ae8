package console

import (
	"fmt"
	"strings"
)

// ParseSettings reads the values of --set.
func ParseSettings(settings []string) (map[string]string, error) {
	params := map[string]string{}
	for _, setting := range settings {
		name, value, ok := strings.Cut(setting, "=")
		if !ok {
			return nil, fmt.Errorf("--set needs NAME=VALUE, not %q", setting)
		}
		params[name] = value
	}
	return params, nil
}
