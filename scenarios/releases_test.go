package scenarios

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim"
)

// withCustom defines its release on lines 7 to 12.
func withCustom() string {
	return strings.Replace(small, "  clusters:", `  customReleases:
  - component: capi
    name: mine
    from: v1.9.0
    choices:
      volume-wait: none
  clusters:`, 1)
}

func TestMistakesInACustomRelease(t *testing.T) {
	for _, tc := range []struct{ from, to, want string }{
		{"component: capi", "component: cappi", `8: unknown tkg component "cappi"; did you mean "capi"?`},
		{"name: mine", "name: my/own", `9: "my/own" cannot be an image tag`},
		{"name: mine", "name: v1.3.0", `9: capi already has a release "v1.3.0"`},
		{"  clusters:", "  - {component: capi, name: mine, choices: {}}\n  clusters:", `13: capi already has a release "mine"`},
		{"from: v1.9.0", "from: v1.9.1", `10: unknown built-in capi release "v1.9.1"; did you mean "v1.9.0"?`},
		{"volume-wait:", "volume-wiat:", `12: unknown capi decision "volume-wiat"; did you mean "volume-wait"?`},
		{": none", ": nome", `12: unknown volume-wait choice "nome"; did you mean "none"?`},
		{"{capv: v1.5.3}", "{capv: mine}", `6: unknown capv release "mine"`},
		{"advance: 1m", "release: {capi: mien}", `17: unknown capi release "mien"; did you mean "mine"?`},
	} {
		_, err := Parse("f.yaml", []byte(strings.Replace(withCustom(), tc.from, tc.to, 1)), nil)
		if err == nil || !strings.Contains(err.Error(), "f.yaml:"+tc.want) {
			t.Errorf("got %v\nwant %s", err, tc.want)
		}
	}
}

func TestACustomReleaseKeepsTheOtherChoicesOfItsOrigin(t *testing.T) {
	s := mustParse(t, strings.Replace(withCustom(), "advance: 1m", "expect: {logs: [{from: capi@mine, text: x}]}", 1), nil)
	world := s.parsed.Runs[0].World
	if world.Releases["capi"] != "mine" {
		t.Errorf("an arm that expects its log starts on %v", world.Releases)
	}
	capi, err := sim.FindComponent(world.Flavour, "capi")
	if err != nil {
		t.Fatal(err)
	}
	capi = capi.WithReleases(world.CustomReleases...)
	for _, d := range capi.Decisions {
		want := capi.ChoiceOf("v1.9.0", d)
		if d.Name == "volume-wait" {
			want = "none"
		}
		if got := capi.ChoiceOf("mine", d); got != want {
			t.Errorf("%s: got %s, want %s", d.Name, got, want)
		}
	}
	if got, want := describeCustom(capi, "mine"), "capi: mine is the scenario's own release, from v1.9.0, volume-wait: none"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDecisionsAreWellFormed(t *testing.T) {
	word := regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	for _, flavour := range []fixtures.Flavour{fixtures.TKG, fixtures.Supervisor, fixtures.Plain} {
		for _, c := range sim.Components(flavour) {
			seen := map[string]bool{}
			check := func(path, name, doc string) {
				if seen[path] || !word.MatchString(name) || doc == "" {
					t.Errorf("%s: %s is declared twice, badly named, or not described", c.Name, path)
				}
				seen[path] = true
			}
			for _, d := range c.Decisions {
				if check(d.Name, d.Name, d.Doc); len(d.Choices) < 2 {
					t.Errorf("%s: %s offers no choice", c.Name, d.Name)
				}
				for _, choice := range d.Choices {
					check(d.Name+"/"+choice.Name, choice.Name, choice.Doc)
					for _, release := range append(slices.Clone(choice.In), choice.Before) {
						if release != "" && !c.HasRelease(release) {
							t.Errorf("%s: %s/%s claims the unknown release %s", c.Name, d.Name, choice.Name, release)
						}
					}
				}
			}
		}
	}
}

func TestDefectsThatNoReleaseHas(t *testing.T) {
	for _, file := range []string{"core", "supervisor"} {
		s := mustLoad(t, "testdata/decisions/"+file+".yaml", nil)
		for _, arm := range s.Arms {
			t.Run(arm.Name, func(t *testing.T) {
				t.Parallel()
				if result := mustRun(t, s, arm.Name, RunOptions{Seed: 1}); !result.Passed {
					t.Error(result)
				}
			})
		}
	}
}
