#!/usr/bin/env bash
# Writes the module files with which vrepro builds Kubernetes' programs and etcd. They start from the main module's
# versions, so that both builds share compiled packages.
set -euo pipefail
cd "$(dirname "$0")/.."

pin=$PWD/internal/binaries/kubernetes
libraries=$(go list -m -f '{{.Version}}' k8s.io/api)
etcd=$(go list -m -f '{{.Version}}' go.etcd.io/etcd/client/v3)
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT

cp go.mod go.sum "$staging"
cd "$staging"
kubernetes=k8s.io/kubernetes@v1.${libraries#v0.}
# Kubernetes requires its libraries at v0.0.0, and finds them through replacements that only its own checkout follows.
for library in $(awk '$2 == "=>" { print $1 }' "$(go list -m -f '{{.GoMod}}' "$kubernetes")"); do
  go mod edit -replace "$library=$library@$libraries"
done
go mod edit -module control-plane -require "$kubernetes" -require "go.etcd.io/etcd/server/v3@$etcd" \
  -tool k8s.io/kubernetes/cmd/kube-apiserver -tool k8s.io/kubernetes/cmd/kubectl -tool go.etcd.io/etcd/server/v3 \
  -tool k8s.io/kubernetes/cmd/kube-controller-manager -tool k8s.io/kubernetes/cmd/kube-scheduler
go mod tidy
cp go.mod "$pin.mod"
cp go.sum "$pin.sum"
