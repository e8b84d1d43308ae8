package evidence

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/vrepro/vrepro/tools/internal/assemble"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// ReadOptions adjust Read.
type ReadOptions struct {
	// Stdin is what the path "-" reads.
	Stdin io.Reader
	// Now, if set, takes the place of the time that the evidence shows.
	Now    time.Time
	Extras Extras
}

// Read reads files, folders and archives, going by their content. It writes nothing to disk.
// A broken file is a warning in the Summary. Read fails if a path does not exist, if nothing is readable,
// if a limit is exceeded, or if a bundle's format is newer than this package's.
func Read(ctx context.Context, paths []string, options ReadOptions) (*Evidence, error) {
	if len(paths) == 0 {
		return nil, errors.New("no path was given")
	}
	site, err := assemble.Read(ctx, paths, options.Stdin, options.Now, options.Extras.parsed())
	if err != nil {
		return nil, err
	}
	return (*Evidence)(snapshot.Seal(site)), nil
}
