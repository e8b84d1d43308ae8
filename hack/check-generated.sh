#!/usr/bin/env bash
# Runs "make generate" in a copy of the checkout, and fails if that changes any.
set -euo pipefail
cd "$(dirname "$0")/.."

# Go's cache goes by a package's path, so in a new folder the generators would be compiled afresh every time.
staging=$PWD/bin/.check-generated
rm -rf "$staging"
trap 'rm -rf "$staging"' EXIT
for copy in committed generated; do
  mkdir -p "$staging/$copy"
  tar -cf - --exclude ./.git --exclude ./bin --exclude ./dist . | tar -xf - -C "$staging/$copy"
done
make -C "$staging/generated" generate >/dev/null
cd "$staging"
if ! diff -ru committed generated >&2; then
  echo "$0: generated files are out of date; run make generate" >&2
  exit 1
fi
