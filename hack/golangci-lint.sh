#!/usr/bin/env bash
# Runs golangci-lint at the given version: from PATH if that one matches, else from bin/, installing it first.
set -euo pipefail

version=${1:?usage: $0 VERSION [ARGUMENT...]}
shift
bin=$(cd "$(dirname "$0")/.." && pwd)/bin
prefix=$bin/.golangci-lint-$version # the dot hides it from ./...
installed=$prefix/bin/golangci-lint

# Cached findings hold their checkout's paths, so a shared cache would report, and fail to exclude, another's files.
export GOLANGCI_LINT_CACHE=$bin/.golangci-lint-cache

is_pinned() {
  local path found
  path=$(command -v "$1") && found=$("$path" version --short 2>/dev/null) || return 1
  # conda-forge's build calls itself "(devel)", so its package record has to say.
  [[ ${found#v} == "$version" ]] || compgen -G "${path%/*}/../conda-meta/golangci-lint-$version-*.json" >/dev/null
}

from_conda_forge() {
  command -v micromamba >/dev/null &&
    micromamba create --yes --quiet --prefix "$prefix" -c conda-forge --override-channels "golangci-lint=$version"
}

from_source() {
  GOBIN=$prefix/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
}

if is_pinned golangci-lint; then
  exec golangci-lint "$@"
fi
if ! is_pinned "$installed"; then
  echo "Installing golangci-lint $version into $prefix" >&2
  rm -rf "$prefix"
  from_conda_forge || from_source
fi
exec "$installed" "$@"
