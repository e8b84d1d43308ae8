package binaries

import (
	"context"
	"errors"
	"fmt"
	"regexp"
)

// Version is what one program says about itself.
type Version struct {
	Name string `json:"name"`
	Path string `json:"path"`
	// Version is as the program prints it: v1.34.3 for Kubernetes, 3.4.16 for etcd.
	Version string `json:"version"`
}

var versionPattern = regexp.MustCompile(`v?\d+\.\d+\.\d+\S*`)

// Versions runs each program in the set and returns its version, in the order of Set's fields.
// The error names every program that did not answer. The others are still returned.
func Versions(ctx context.Context, set Set) ([]Version, error) {
	var versions []Version
	var failures []error
	for _, p := range set.programs() {
		if *p.path == "" {
			continue
		}
		version, err := p.version(ctx)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		versions = append(versions, Version{Name: p.name, Path: *p.path, Version: version})
	}
	return versions, errors.Join(failures...)
}

func (p program) version(ctx context.Context) (string, error) {
	output, err := run(ctx, *p.path, p.versionArgs...)
	if err != nil {
		return "", err
	}
	version := versionPattern.FindString(output)
	if version == "" {
		return "", fmt.Errorf("%s printed no version: %q", *p.path, output)
	}
	return version, nil
}
