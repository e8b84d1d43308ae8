package finds

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/vrepro/vrepro/tools/vrepro/internal/stored"
)

// Saved is a record, and the file that it was read from.
type Saved struct {
	Record
	Path string
}

// Read reads a record's file.
func Read(path string) (Saved, error) {
	saved := Saved{Path: path}
	if err := stored.Read(path, FormatVersion, &saved.Record); err != nil {
		return saved, err
	}
	return saved, stored.Damaged(path, saved.check())
}

func (s Saved) check() error {
	if s.Scenario == "" {
		return errors.New("it names no scenario")
	}
	for i, find := range s.Finds {
		if find.Signature == "" || find.Name == "" || find.File == "" {
			return fmt.Errorf("finds[%d] lacks its name, signature or file", i)
		}
	}
	return s.Shard.Check()
}

func (s Saved) pathOf(find Find) string {
	if filepath.IsAbs(find.File) {
		return find.File
	}
	return filepath.Join(filepath.Dir(s.Path), filepath.FromSlash(find.File))
}
