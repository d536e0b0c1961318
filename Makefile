export CGO_ENABLED := 0
export GOFLAGS := $(strip $(shell go env GOFLAGS) -trimpath)

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS = -X github.com/atoll-dev/atoll/pkg/version.Version=$(VERSION)
TAGS = $(shell hack/build-tags.sh)

# What `make test` runs, as in: make test PKG=./hub/... TESTFLAGS='-run Divide -v'
PKG ?= ./...
TESTFLAGS ?=

# $(call tools,a b) starts a recipe line: it installs those tools if need be and puts them first on the PATH.
tools = $(foreach name,$(1),tool=$$(hack/tool.sh $(name)) && export PATH="$${tool%/*}:$$PATH" &&)

.DEFAULT_GOAL := help

.PHONY: help
help: ## Show this list
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build bin/atoll and bin/atoll-fleet
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/atoll ./cmd/atoll-fleet

.PHONY: fleet-programs
fleet-programs: build ## Get Kubernetes, etcd and kwok into the cache
	@bin/atoll-fleet fetch >/dev/null

# Go's test cache cannot see the binaries that tests start, hence -count=1. The scenarios take longest, so they start first.
# Without npm, the browser tests skip their checks of accessibility.
.PHONY: test
test: fleet-programs $(if $(shell command -v npm),e2e/browser/node_modules) ## Run the unit, property and multi-cluster tests
	@$(call tools,helm promtool) set -x && ATOLL_BINARY="$(CURDIR)/bin/atoll" go test -count=1 -timeout=40m -skip '^TestReal[A-Z]' $(TESTFLAGS) $(if $(filter ./...,$(PKG)),./e2e/scenarios) $(PKG)
	$(if $(filter ./...,$(PKG)),go test -C hack/release $(TESTFLAGS) . && go test -C hack/compat $(TESTFLAGS) .)

.PHONY: test-real
test-real: fleet-programs ## Run the scenarios of pods that end or are slow, room, admission, autoscalers, accidents, delivery and limits
	ATOLL_BINARY="$(CURDIR)/bin/atoll" go test -count=1 -timeout=20m -run '^TestReal[A-Z]' $(TESTFLAGS) ./e2e/scenarios

e2e/%/node_modules: e2e/%/package-lock.json
	npm ci --prefix $(@D) --ignore-scripts --no-audit --no-fund
	@touch $@

.PHONY: test-e2b
test-e2b: fleet-programs e2e/sdk/node_modules ## Drive a local fleet with E2B's own SDK; it needs Node.js 20 and npm
	ATOLL_E2E_SDK=1 ATOLL_BINARY="$(CURDIR)/bin/atoll" go test -count=1 -v -run E2BSDK ./e2e/scenarios

# $(call each_release,command) runs the command for each release in hack/releases.txt, whose folder is $$release.
each_release = releases=$$(hack/releases.sh) && printf '%s\n' "$$releases" | while IFS= read -r release; do [ -z "$$release" ] || $(1) || exit; done

.PHONY: test-upgrade
test-upgrade: fleet-programs ## Upgrade a busy local fleet from each release to this checkout
	@$(call each_release,ATOLL_BINARY="$(CURDIR)/bin/atoll" go test -tags=upgrade -count=1 -timeout=20m -v ./e2e/upgrade -upgrade.from="$$release/bin/atoll")

.PHONY: check-compat
check-compat: build ## Fail on a break in the Go API, CRDs, commands, JSON, metrics or chart values of a release
	@$(call each_release,go run -C hack/compat . "$$release" "$(CURDIR)")

IMAGE ?= localhost/atoll:dev
IMAGE_PLATFORMS ?= linux/amd64 linux/arm64
DIST_PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
release = go run -C hack/release . -root '$(CURDIR)' -out '$(CURDIR)/dist' -version '$(VERSION)'

.PHONY: image
image: ## Write the image, named IMAGE, to dist/atoll-image.tar
	$(release) -platforms '$(IMAGE_PLATFORMS)' -image '$(IMAGE)'

.PHONY: dist
dist: ## Write the release archives and their checksums to dist/
	$(release) -platforms '$(DIST_PLATFORMS)'

.PHONY: e2e-kind
e2e-kind: IMAGE_PLATFORMS = linux/$(shell go env GOHOSTARCH)
e2e-kind: build image e2e/sdk/node_modules ## Run the scenarios on kind, with real kubelets; OCM=1 installs through OCM
	e2e/kind/run.sh $(TESTFLAGS:-%=-test.%)

SEEDS ?= 10000
FIRST ?= 1

.PHONY: sim
sim: ## Run 10,000 seeds of the simulation, or replay one with SEED=N
	go test -count=1 -timeout=0 -v ./e2e/sim $(if $(SEED),-run OneSeed -seed=$(SEED),-run Promises -seeds=$(SEEDS) -first=$(FIRST))

.PHONY: mutants
mutants: ## Break one safeguard after another, and see the simulation catch each
	go run ./e2e/mutants

# As in: make chaos LENGTH=2m SEED=7
LENGTH ?= 10m

.PHONY: chaos
chaos: fleet-programs ## Break a local fleet at random for LENGTH, and check its watch history
	ATOLL_BINARY="$${ATOLL_BINARY:-$(CURDIR)/bin/atoll}" go test -tags=chaos -count=1 -timeout=0 -v -run PromisesHold ./e2e/chaos -chaos.length=$(LENGTH) -chaos.seed=$(or $(SEED),0)

.PHONY: soak
soak: LENGTH = 1h
soak: fleet-programs ## Churn a local fleet under faults for an hour, and check that nothing keeps growing
	ATOLL_BINARY="$(CURDIR)/bin/atoll" go test -tags=chaos -count=1 -timeout=0 -v -run NothingGrows ./e2e/chaos -chaos.length=$(LENGTH) -chaos.seed=$(or $(SEED),0)

.PHONY: demo
demo: fleet-programs ## Spread a Pool over three members, fail one, and watch it recover
	bin/atoll-fleet demo

# Flags for the benchmarks, as in: make bench BENCHFLAGS='--parts burst --peer-kubeconfig peer.kubeconfig'
BENCHFLAGS ?=
bench = ATOLL_BINARY='$(CURDIR)/bin/atoll' go run ./e2e/bench

.PHONY: bench
ifeq ($(KIND),1)
bench: IMAGE_PLATFORMS = linux/$(shell go env GOHOSTARCH)
bench: build image e2e/sdk/node_modules
	BENCH=1 e2e/kind/run.sh --json bin/bench-kind.json --parts sandboxes $(BENCHFLAGS)
else
bench: fleet-programs ## Measure Claims, failover, repair and the gateway, into bin/bench.json; KIND=1 measures sandboxes on kind
	$(bench) --json bin/bench.json $(BENCHFLAGS)
endif

.PHONY: bench-scale
bench-scale: fleet-programs ## Measure a large hub and a large member, into bin/bench-scale.json
	$(bench) --json bin/bench-scale.json --scale $(BENCHFLAGS)

# The linter's cache holds absolute paths, and reads those files again to excuse a finding. So each checkout has its own.
.PHONY: lint
lint: export GOLANGCI_LINT_CACHE = $(shell . hack/cache.sh && echo "$$cache/lint/$$(pwd -P | cksum | cut -d' ' -f1)")
lint: ## Lint all Go code, tests and build-tagged files included, and the workflows
	@$(call tools,golangci-lint) set -x && golangci-lint run --build-tags='$(TAGS)' $(PKG)
	@$(call tools,actionlint) set -x && actionlint .github/workflows/*.yaml

.PHONY: vet
vet: ## Run go vet
	go vet -tags='$(TAGS)' $(PKG)

.PHONY: generate
generate: ## Write the generated code, CRDs and RBAC
	@$(call tools,controller-gen) CONTROLLER_GEN="$$tool" bash hack/generate.sh

.PHONY: check-generated
check-generated: ## Fail if generated files or go.mod are out of date
	@$(call tools,controller-gen) CONTROLLER_GEN="$$tool" hack/check-generated.sh
