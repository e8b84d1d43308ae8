#!/usr/bin/env bash
# Writes an archive for each OS/ARCH, and their checksums.
set -euo pipefail

if [[ $# -lt 3 ]]; then
  echo "usage: $0 DIR VERSION OS/ARCH..." >&2
  exit 2
fi
mkdir -p "$1"
dist=$(cd "$1" && pwd) version=$2
shift 2
cd "$(dirname "$0")/.."
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT

archives=()
for platform in "$@"; do
  name=vrepro_${version}_${platform/\//_}
  echo "Building $name" >&2
  CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} go build -trimpath -o "$staging/$name/vrepro" \
    -ldflags "-s -w -X github.com/vrepro/vrepro/internal/version.override=$version" ./tools/vrepro
  cp -R LICENSE README.md CHANGELOG.md deploy docs "$staging/$name"
  tar -czf "$dist/$name.tar.gz" -C "$staging" "$name"
  archives+=("$name.tar.gz")
done

cd "$dist"
if command -v sha256sum >/dev/null; then
  sha256sum "${archives[@]}" >checksums.txt
else
  shasum -a 256 "${archives[@]}" >checksums.txt
fi
