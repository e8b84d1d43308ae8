package evidence

import (
	"context"
	"fmt"
	"io"

	"github.com/vrepro/vrepro/tools/internal/bundle"
	"github.com/vrepro/vrepro/tools/internal/live"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// WriteBundle is Collect that also writes what it read, redacted, as a tar.gz that Read takes.
func WriteBundle(ctx context.Context, access Access, w io.Writer) (*Evidence, error) {
	recordings := map[*snapshot.Kube]*bundle.Recording{}
	site, err := collect(ctx, access, func(view *snapshot.Kube) live.Recorder {
		recordings[view] = bundle.NewRecording(view.Extras)
		return recordings[view]
	})
	if err != nil {
		return nil, err
	}
	if err := bundle.Write(w, site, recordings); err != nil {
		return nil, fmt.Errorf("write the bundle: %w", err)
	}
	return (*Evidence)(snapshot.Seal(site)), nil
}

// WriteScript writes a POSIX shell script that gathers a bundle's files with kubectl and govc.
func WriteScript(w io.Writer, extras Extras) error { return bundle.WriteScript(w, extras.parsed()) }
