package unpack

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type paths []string

func (*paths) Wants(string) bool      { return true }
func (*paths) Skipped(string, string) {}
func (*paths) Broken(string, error)   {}

func (p *paths) Text(path string, _ []byte) error {
	*p = append(*p, path)
	return nil
}

func tarGz(t *testing.T, size int, names ...string) *bytes.Buffer {
	var buffer bytes.Buffer
	compressed := gzip.NewWriter(&buffer)
	archive := tar.NewWriter(compressed)
	for _, name := range names {
		headerErr := archive.WriteHeader(&tar.Header{Name: name, Size: int64(size)})
		if _, err := archive.Write(bytes.Repeat([]byte("x"), size)); err != nil {
			t.Fatal(headerErr, err)
		}
	}
	if err := errors.Join(archive.Close(), compressed.Close()); err != nil {
		t.Fatal(err)
	}
	return &buffer
}

func TestLimits(t *testing.T) {
	limits := Limits{TotalBytes: 5 << 20, FileBytes: 2 << 20, Files: 4, Depth: 2}
	for want, input := range map[string]*bytes.Buffer{
		"2 MiB for one file": tarGz(t, 3<<20, "a"),
		"5 MiB unpacked":     tarGz(t, 2<<20, "a", "b", "c"),
		"4 files":            tarGz(t, 1, "a", "b", "c", "d", "e"),
	} {
		if err := Walk(t.Context(), []string{"-"}, input, limits, new(paths)); !errors.Is(err, ErrLimit) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	var got paths
	err := Walk(t.Context(), []string{"-"}, tarGz(t, 1<<20, "../../a", "b", "c"), limits, &got)
	if err != nil || strings.Join(got, " ") != "stdin/a stdin/b stdin/c" {
		t.Errorf("within the limits: got %v and %v", got, err)
	}
}

func TestLinksInAFolderAreNotFollowed(t *testing.T) {
	folder := t.TempDir()
	file := filepath.Join(folder, "file")
	if err := errors.Join(os.WriteFile(file, []byte("x"), 0o600), os.Symlink(file, file+"-link"), os.Symlink(folder, file+"-loop")); err != nil {
		t.Fatal(err)
	}
	var got paths
	if err := Walk(t.Context(), []string{folder}, nil, DefaultLimits(), &got); err != nil || len(got) != 1 {
		t.Errorf("got %v and %v", got, err)
	}
}
