package format

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/internal/suggest"
	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/fix"
)

// Detect is what the scenario's detector must report.
type Detect struct {
	Verdict detect.Verdict `json:"verdict" jsonschema:"enum=found,enum=suspected,enum=clear,enum=unknown"`
	// Risk is whether it must list a risk. The default is not to check.
	Risk *bool `json:"risk,omitempty"`
	// Also are other detectors that must say found. The rest must be quiet.
	Also []string `json:"also,omitempty"`
	// Suspects are other detectors that must say suspected.
	Suspects []string `json:"suspects,omitempty"`
}

// The names of an arm's artifacts that a replay reads.
const (
	SavedScenario = "scenario.yaml"
	SavedRules    = "scenario.rules.yaml"
)

// OwnRules loads the rules file that the detector names, if it names one. A path is relative to the scenario's file.
func (d Document) OwnRules(scenarioFile string) ([]*detect.Rules, error) {
	if !strings.ContainsAny(d.Detector, `./\`) {
		return nil, nil
	}
	dir, path := filepath.Dir(scenarioFile), filepath.FromSlash(d.Detector)
	// Among artifacts, the copy that was saved takes the place of the original, which may have changed or gone.
	saved := filepath.Join(dir, SavedRules)
	if _, err := os.Stat(saved); err == nil && filepath.Base(scenarioFile) == SavedScenario {
		path = saved
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return detect.LoadRules(path)
}

func (v *validator) detector() {
	own, err := v.OwnRules(v.file)
	switch {
	case err != nil:
		v.check("detector", fmt.Errorf("in the detector's rules file:\n%w", err))
	case len(own) > 0:
		v.ownDetector = own[0].Name()
	case v.Detector != "":
		v.check("detector", suggest.Check("detector", v.Detector, detect.Names()))
	}
}

func (v *validator) also(path string, names []string) {
	for i, name := range names {
		at := fmt.Sprintf("%s[%d]", path, i)
		if name == v.Detector || name == v.ownDetector {
			v.check(at, fmt.Errorf("%q is the scenario's own detector; list only others", name))
		} else {
			v.check(at, suggest.Check("detector", name, detect.Names()))
		}
	}
}

// detectorStep checks what a step asks of the scenario's detector.
func (v *validator) detectorStep(path string, step Step) {
	if step.Detect != nil {
		v.also(path+".detect.also", step.Detect.Also)
		v.also(path+".detect.suspects", step.Detect.Suspects)
	}
	if step.Fix != nil && v.Detector != "" {
		v.require(path+".fix", slices.Contains(fix.Names(), v.Detector),
			fmt.Sprintf("the detector %s has no fix; write its workaround as plain steps", v.Detector))
	}
}
