#!/usr/bin/env bash
# Writes the module files with which vrepro builds Cluster API's managers. They start from the main module's
# versions, so that both builds share compiled packages.
set -euo pipefail
cd "$(dirname "$0")/.."

pin=$PWD/internal/binaries/clusterapi
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT

go mod download sigs.k8s.io/cluster-api
upstream=$(go list -m -f '{{.Dir}}' sigs.k8s.io/cluster-api)
for folder in core bootstrap/kubeadm controlplane/kubeadm; do
  mkdir -p "$staging/$folder"
  cp "$upstream/$folder/main.go" "$staging/$folder"
done
cp go.mod go.sum "$staging"
cd "$staging"
# A path below upstream's own lets main.go import upstream's internal packages.
go mod edit -module sigs.k8s.io/cluster-api/loopback-manager
go mod tidy
cp go.mod "$pin.mod"
cp go.sum "$pin.sum"
