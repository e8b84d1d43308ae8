package results

import (
	"path/filepath"

	"github.com/vrepro/vrepro/internal/artifact"
	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/tools/vrepro/internal/stored"
)

// SavedArm is the result among an arm's artifacts. Its Artifacts is where they are now.
type SavedArm struct {
	artifact.Handoff
	scenarios.Result
}

// ReadArm reads the result in an arm's directory.
func ReadArm(dir string) (saved SavedArm, err error) {
	path := filepath.Join(dir, artifact.ResultFile)
	if err := stored.Read(path, artifact.FormatVersion, &saved); err != nil {
		return saved, err
	}
	saved.Artifacts = dir
	return saved, stored.Damaged(path, checkOutcome(saved.Result))
}
