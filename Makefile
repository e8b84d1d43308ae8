.DEFAULT_GOAL := help

pinned = $(shell sed -n 's/^[[:space:]]*$(1) *= "\(.*\)"/\1/p' fixtures/tools.go)
CONTROLLER_GEN_VERSION := $(call pinned,ControllerGenVersion)
GOLANGCI_LINT_VERSION := $(call pinned,GolangciLintVersion)

.PHONY: help
help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: demo
demo: build ## Reproduce, detect and repair the five incidents.
	bin/vrepro run

.PHONY: build
build: ## Build bin/vrepro.
	@[ -e bin/vrepro ] || echo "The first build fetches and compiles the Kubernetes libraries. On two cores that takes about six minutes."
	go build -o bin/vrepro ./tools/vrepro

# -p 2, because each world keeps about one core busy and takes a gigabyte. GOGC trades memory for time, in the compiler too.
# "make lint" runs vet. Three packages play two worlds at once. The others often wait, so they run beside the first of those.
.PHONY: test
test: ## Run the tests.
	@echo "Results come in order. The first, from the command's tests, takes the longest: several minutes, and six more to compile once."
	GOGC=300 go test -p 2 -vet=off -timeout 30m ./tools/vrepro/e2e ./tools/fix $$(go list ./... | grep -v -e '/scenarios$$' -e '/suites$$') ./scenarios ./suites

.PHONY: test-quick
test-quick: ## Run the tests that start no API server and build no program, for an edit-and-run loop.
	GOGC=300 go test -short -vet=off $$(go list ./... | grep -v -e /suites -e /e2e)

.PHONY: test-browser
test-browser: ## Test the report page. It needs Chromium or Chrome.
	go test -tags browser ./tools/vrepro/internal/report

.PHONY: test-race
test-race: ## Test the engine, and one whole incident, under the race detector.
	go test -race ./internal/sim/engine
	go run -race ./tools/vrepro run vcenter-disconnect

.PHONY: test-slow
test-slow: ## Test scaffolding, shards, backends and installing from end to end. These packages' other tests run too.
	GOGC=300 go test -tags slow -p 2 -timeout 60m ./tools/vrepro/e2e ./tools/vrepro/internal/cli

.PHONY: soak
soak: ## Play the five incidents in turn, with 100 different seeds.
	GOGC=300 go test -tags slow -count 1 -parallel 2 -timeout 3h -v ./suites/soak

# LABELS is a Ginkgo label filter, such as 'capi && healthy-life'.
LABELS ?= conformance
.PHONY: conformance
conformance: ## Compare the fakes with real controllers, and test the gate. LABELS selects a part.
	go test -tags conformance -count 1 -timeout 45m -v ./suites/conformance -ginkgo.v -ginkgo.silence-skips -ginkgo.fail-on-empty -ginkgo.label-filter '$(LABELS)'

.PHONY: lint
lint: ## Run go vet and golangci-lint, installing the pinned version into bin/ if needed.
	go vet -tags shared,conformance,slow,browser ./...
	hack/golangci-lint.sh $(GOLANGCI_LINT_VERSION) run ./...
	cd examples/controller && go vet ./... && go vet -tags defective,forgetful ./... && ../../hack/golangci-lint.sh $(GOLANGCI_LINT_VERSION) run ./...

.PHONY: generate
generate: ## Rewrite the CRDs, the deep-copy methods and every other generated file.
	hack/generate-api.sh go run sigs.k8s.io/controller-tools/cmd/controller-gen@v$(CONTROLLER_GEN_VERSION)
	go generate ./...

.PHONY: check-generated
check-generated: ## Fail if "make generate" would change a file.
	hack/check-generated.sh

.PHONY: bench
bench: ## Measure speed, scale and memory beside the floor. Linux only. It empties the caches of test results and healthy starts.
	go test -run '^$$' -bench Targets -benchtime 1x -timeout 60m ./tools/vrepro/e2e

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST ?= dist
.PHONY: dist
dist: ## Build archives and their checksums in dist/.
	hack/dist.sh '$(DIST)' '$(VERSION)' $(PLATFORMS)
