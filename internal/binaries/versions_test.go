package binaries

import (
	"slices"
	"testing"
)

func TestVersions(t *testing.T) {
	dir := t.TempDir()
	set := Set{
		APIServer: writeProgram(t, dir, "a", "#!/bin/sh\necho built with go1.24.9 >&2; echo Kubernetes v1.34.3+vmware.1"),
		Etcd:      writeProgram(t, dir, "b", "#!/bin/sh\necho etcd Version: 3.4.16; echo Go Version: go1.16.4"),
		Kubectl:   writeProgram(t, dir, "c", "#!/bin/sh\n[ \"$*\" = 'version --client' ] && echo Client Version: v1.34.3"),
	}
	want := []Version{
		{Name: "kube-apiserver", Path: set.APIServer, Version: "v1.34.3+vmware.1"},
		{Name: "etcd", Path: set.Etcd, Version: "3.4.16"},
		{Name: "kubectl", Path: set.Kubectl, Version: "v1.34.3"},
	}
	got, err := Versions(t.Context(), set)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("Versions = %v, %v; want %v", got, err, want)
	}
}

func TestVersionsNamesEveryProgramThatFails(t *testing.T) {
	dir := t.TempDir()
	got, err := Versions(t.Context(), Set{
		APIServer: writeProgram(t, dir, "kube-apiserver", "#!/bin/sh\necho no such library >&2; exit 127"),
		Etcd:      writeProgram(t, dir, "etcd", "#!/bin/sh\necho hello"),
		Kubectl:   writeProgram(t, dir, "kubectl", workingProgram),
	})
	wantError(t, err, "kube-apiserver --version: exit status 127: no such library", "etcd printed no version")
	if len(got) != 1 || got[0].Name != "kubectl" {
		t.Errorf("Versions = %v, want kubectl alone", got)
	}
}
