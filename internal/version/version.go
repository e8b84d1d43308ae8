// Package version says which build of vrepro this is.
package version

import (
	"runtime/debug"
	"slices"
)

const module = "github.com/vrepro/vrepro"

// override is set with -ldflags '-X github.com/vrepro/vrepro/internal/version.override=v1.2.3'.
var override string

// String is the linker's override, or else what Go recorded: a module version, a commit, or "devel".
func String() string {
	if override != "" {
		return override
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		return of(info)
	}
	return "devel"
}

func of(info *debug.BuildInfo) string {
	own := &info.Main
	// In another module's tests, vrepro is a dependency, and the commit is that module's.
	if i := slices.IndexFunc(info.Deps, func(m *debug.Module) bool { return m.Path == module }); i >= 0 {
		own = info.Deps[i]
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	switch commit := settings["vcs.revision"]; {
	case own.Replace != nil:
		return "devel"
	case own.Version != "" && own.Version != "(devel)":
		return own.Version
	case commit == "" || own != &info.Main:
		return "devel"
	case settings["vcs.modified"] == "true":
		return commit[:min(12, len(commit))] + "+dirty"
	default:
		return commit[:min(12, len(commit))]
	}
}
