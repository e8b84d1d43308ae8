package binaries

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// condaForge installs the packages into a throwaway environment and copies the programs out of it.
func condaForge(micromamba, version string) source {
	fetch := func(ctx context.Context, dest, scratch string) error {
		prefix := filepath.Join(scratch, "env")
		_, err := run(ctx, micromamba, "create", "--yes", "--quiet", "--prefix", prefix,
			"-c", "conda-forge", "--override-channels",
			"kubernetes-server="+version, "kubernetes-client="+version, "etcd")
		if err != nil {
			return err
		}
		for _, name := range programNames() {
			if err := copyIfPresent(filepath.Join(prefix, "bin", name), filepath.Join(dest, name)); err != nil {
				return err
			}
		}
		return nil
	}
	return source{name: sourceConda, timeout: fetchTimeout, fetch: fetch}
}

// copyIfPresent copies the content, because from may be a link into micromamba's own cache.
func copyIfPresent(from, to string) error {
	file, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return errors.Join(writeExecutable(to, file), file.Close())
}
