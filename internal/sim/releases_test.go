package sim

import (
	"reflect"
	"testing"

	"github.com/vrepro/vrepro/fixtures"
)

func TestAHealthyStartDependsOnTheChoicesOfItsOwnReleasesOnly(t *testing.T) {
	used := fixtures.CustomRelease{Component: "capi", Name: "mine", Choices: map[string]string{"volume-wait": "none"}}
	shape := fixtures.World{
		Releases:       map[string]string{"capi": "mine"},
		CustomReleases: []fixtures.CustomRelease{{Component: "capv", Name: "mine"}, used, {Component: "capi", Name: "later"}},
	}
	if got := withoutLaterReleases(shape).CustomReleases; !reflect.DeepEqual(got, []fixtures.CustomRelease{used}) || shape.CustomReleases[0].Component != "capv" {
		t.Errorf("got %+v from %+v", got, shape.CustomReleases)
	}
}
