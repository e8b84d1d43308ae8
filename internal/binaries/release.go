package binaries

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"path/filepath"
	"runtime"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"
)

// releaseIndex is envtest's index: the archives by version, then by file name.
type releaseIndex struct {
	Releases map[string]map[string]releaseArchive `json:"releases"`
}

type releaseArchive struct {
	SHA512 string `json:"hash"`
	URL    string `json:"selfLink"`
}

// envtestRelease reads the index itself, because envtest downloads only as part of starting a control plane.
func envtestRelease(indexURL, version string) source {
	indexURL = cmp.Or(indexURL, envtest.DefaultBinaryAssetsIndexURL)
	fetch := func(ctx context.Context, dest, _ string) error {
		archive, err := findArchive(ctx, indexURL, "v"+version)
		if err != nil {
			return err
		}
		data, err := download(ctx, archive.URL)
		if err != nil {
			return err
		}
		if sum := fmt.Sprintf("%x", sha512.Sum512(data)); sum != archive.SHA512 {
			return fmt.Errorf("%s has SHA-512 %s, but the index says %q", archive.URL, sum, archive.SHA512)
		}
		if err := unpack(data, dest); err != nil {
			return fmt.Errorf("unpack %s: %w", archive.URL, err)
		}
		return nil
	}
	return source{name: sourceRelease, timeout: fetchTimeout, fetch: fetch}
}

func findArchive(ctx context.Context, indexURL, version string) (releaseArchive, error) {
	data, err := download(ctx, indexURL)
	if err != nil {
		return releaseArchive{}, err
	}
	var index releaseIndex
	if err := yaml.Unmarshal(data, &index); err != nil {
		return releaseArchive{}, fmt.Errorf("%s is not an envtest index: %w", indexURL, err)
	}
	name := fmt.Sprintf("envtest-%s-%s-%s.tar.gz", version, runtime.GOOS, runtime.GOARCH)
	archive, ok := index.Releases[version][name]
	if !ok {
		return releaseArchive{}, fmt.Errorf("%s does not list %s", indexURL, name)
	}
	return archive, nil
}

func download(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("get %s: %s", url, response.Status)
	}
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, fmt.Errorf("get %s: %w", url, err)
	}
	return data, nil
}

// unpack writes the known programs straight into dest, whatever folder the archive puts them in.
func unpack(tarGz []byte, dest string) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(tarGz))
	if err != nil {
		return err
	}
	archive := tar.NewReader(unzipped)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		name := path.Base(header.Name)
		if header.Typeflag != tar.TypeReg || !slices.Contains(programNames(), name) {
			continue
		}
		if err := writeExecutable(filepath.Join(dest, name), archive); err != nil {
			return err
		}
	}
}
