package binaries

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

// fetchTimeout keeps a stalled source from holding the cache's lock for ever.
const fetchTimeout = 10 * time.Minute

// Options configure Provision. The zero value works.
type Options struct {
	// Progress gets a line whenever there is something to wait for. It defaults to io.Discard.
	Progress io.Writer
	// CacheDir defaults to $VREPRO_CACHE_DIR, else to vrepro in the user's cache folder.
	CacheDir string
	// Getenv reads KUBEBUILDER_ASSETS, VREPRO_CACHE_DIR and PATH. It defaults to os.Getenv.
	Getenv func(string) string
	// IndexURL locates the index of envtest releases. It defaults to controller-runtime's.
	IndexURL string
}

// Provision returns the programs from the first source that has them: KUBEBUILDER_ASSETS, the cache,
// conda-forge (if micromamba is on PATH), or an envtest release. It caches what it fetches.
// When several processes call it together, one fetches and the others wait.
func Provision(ctx context.Context, opts Options) (Set, error) {
	if opts.Getenv == nil {
		opts.Getenv = os.Getenv
	}
	if opts.Progress == nil {
		opts.Progress = io.Discard
	}
	if dir := opts.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		set, err := locate(dir, sourceAssets)
		if err != nil {
			return Set{}, fmt.Errorf("KUBEBUILDER_ASSETS: %w; correct the variable, or unset it to have the programs fetched", err)
		}
		return set, nil
	}

	store, err := newCache(cmp.Or(opts.CacheDir, opts.Getenv("VREPRO_CACHE_DIR")))
	if err != nil {
		return Set{}, err
	}
	// Looking before locking lets a read-only cache work.
	if set, ok := store.lookup(); ok {
		return set, nil
	}
	unlock, err := store.lock(ctx, opts.Progress)
	if err != nil {
		return Set{}, err
	}
	defer unlock()
	if set, ok := store.lookup(); ok {
		return set, nil
	}
	return fetchFirst(ctx, store, sources(opts), opts.Progress)
}

// source is a place to fetch the programs from.
type source struct {
	name string
	// fetch writes the programs into dest. It may use scratch for anything else.
	fetch func(ctx context.Context, dest, scratch string) error
}

func sources(opts Options) []source {
	var list []source
	if micromamba, ok := lookPath("micromamba", opts.Getenv("PATH")); ok {
		list = append(list, condaForge(micromamba))
	}
	return append(list, envtestRelease(opts.IndexURL))
}

// lookPath is exec.LookPath over a given PATH. It too refuses programs relative to the working directory.
func lookPath(name, pathList string) (string, bool) {
	for _, dir := range filepath.SplitList(pathList) {
		path := filepath.Join(dir, name)
		if filepath.IsAbs(path) && checkExecutable(path) == nil {
			return path, true
		}
	}
	return "", false
}

func fetchFirst(ctx context.Context, store cache, sources []source, progress io.Writer) (Set, error) {
	var causes []error
	for _, src := range sources {
		fmt.Fprintf(progress, "Fetching kube-apiserver, etcd and kubectl from %s into %s\n", src.name, store.dir)
		set, err := store.install(ctx, src)
		if err == nil {
			for _, cause := range causes {
				fmt.Fprintf(progress, "Used %s after a failure of %v\n", src.name, cause)
			}
			return set, nil
		}
		if ctx.Err() != nil {
			return Set{}, fmt.Errorf("fetch from %s: %w", src.name, ctx.Err())
		}
		causes = append(causes, fmt.Errorf("%s: %w", src.name, err))
	}
	return Set{}, fmt.Errorf("cannot fetch kube-apiserver and etcd; set KUBEBUILDER_ASSETS to a folder that holds them\n%w",
		errors.Join(causes...))
}
