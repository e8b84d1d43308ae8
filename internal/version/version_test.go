package version

import (
	"runtime/debug"
	"testing"
)

func TestVersionOfABuild(t *testing.T) {
	commit := debug.BuildSetting{Key: "vcs.revision", Value: "0123456789abcdef"}
	devel, other := debug.Module{Path: module, Version: "(devel)"}, debug.Module{Path: "example.com/other", Version: "v9.0.0"}
	for _, test := range []struct {
		info debug.BuildInfo
		want string
	}{
		{debug.BuildInfo{Main: debug.Module{Path: module, Version: "v1.2.3"}, Settings: []debug.BuildSetting{commit}}, "v1.2.3"},
		{debug.BuildInfo{Main: devel}, "devel"},
		{debug.BuildInfo{Main: devel, Settings: []debug.BuildSetting{commit}}, "0123456789ab"},
		{debug.BuildInfo{Main: devel, Settings: []debug.BuildSetting{commit, {Key: "vcs.modified", Value: "true"}}}, "0123456789ab+dirty"},
		{debug.BuildInfo{Main: other, Deps: []*debug.Module{{Path: module, Version: "v0.4.0"}}}, "v0.4.0"},
		{debug.BuildInfo{Main: other, Deps: []*debug.Module{{Path: module, Version: "v0.0.0", Replace: &devel}}, Settings: []debug.BuildSetting{commit}}, "devel"},
	} {
		if got := of(&test.info); got != test.want {
			t.Errorf("got %s, want %s", got, test.want)
		}
	}
}
