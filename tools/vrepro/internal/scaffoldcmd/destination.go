package scaffoldcmd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/vrepro/vrepro/tools/vrepro/internal/stored"
)

// checkDestination refuses a bad --out before a large bundle is read.
func checkDestination(out string, force bool, inputs []string) error {
	if dir, err := os.Stat(filepath.Dir(out)); err != nil || !dir.IsDir() {
		return fmt.Errorf("--out: there is no folder %s", filepath.Dir(out))
	}
	existing, err := os.Stat(out)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	for _, path := range inputs {
		if input, err := os.Stat(path); err == nil && os.SameFile(input, existing) {
			return fmt.Errorf("--out %s is the evidence itself", out)
		}
	}
	switch {
	case !existing.Mode().IsRegular():
		return fmt.Errorf("--out %s is not a regular file", out)
	case !force:
		return fmt.Errorf("%s exists; pass --force to replace it", out)
	}
	return nil
}

// enclosing returns the input folder that holds the file, if one does.
func enclosing(file string, inputs []string) string {
	file, _ = filepath.Abs(file)
	for _, input := range inputs {
		folder, _ := filepath.Abs(input)
		if inside, err := filepath.Rel(folder, file); err == nil && filepath.IsLocal(inside) {
			return input
		}
	}
	return ""
}

// save never leaves half a file, and replaces one only in a single step.
func save(out string, content []byte, force bool) (err error) {
	if !force {
		// This takes the name, in case someone else has in the meantime.
		file, err := os.OpenFile(out, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err != nil {
			return fmt.Errorf("--out: %w", err)
		}
		_ = file.Close()
	}
	if err = stored.Replace(out, content); err == nil {
		return nil
	}
	if !force {
		err = errors.Join(err, os.Remove(out))
	}
	return fmt.Errorf("--out: %w", err)
}
