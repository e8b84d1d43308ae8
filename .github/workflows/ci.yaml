name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
    - uses: actions/checkout@v4
    - uses: actions/setup-go@v5
      with:
        go-version-file: go.mod
    # conda-forge has the linter, and a kube-controller-manager, which envtest's releases lack.
    - uses: mamba-org/setup-micromamba@v2
    - run: .ci/run

  existing-cluster:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
    - uses: actions/checkout@v4
    - uses: actions/setup-go@v5
      with:
        go-version-file: go.mod
    - uses: mamba-org/setup-micromamba@v2
    - run: go test -tags slow -timeout 30m -run ExistingCluster ./tools/vrepro/internal/cli

  kind:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
    - uses: actions/checkout@v4
    - uses: actions/setup-go@v5
      with:
        go-version-file: go.mod
    - uses: mamba-org/setup-micromamba@v2
    - run: make build
    - run: bin/vrepro run vcenter-disconnect image-deletion --arm repair --backend kind --artifacts out --junit junit.xml
    - name: Check that the cluster is gone
      if: always()
      run: |
        left=$(docker ps --all --filter label=io.x-k8s.kind.cluster --format '{{.Names}}')
        test -z "$left" || { echo "left behind: $left"; exit 1; }
    - uses: actions/upload-artifact@v4
      if: failure()
      with:
        name: kind
        path: |
          out
          junit.xml
