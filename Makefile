# `make help` lists the targets.

GO ?= go
LINT ?= golangci-lint
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
PLATFORMS = linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
# With no cgo the binary is static, and starts without the dynamic loader.
BUILD = CGO_ENABLED=0 $(GO) build -trimpath -ldflags '-s -w -X example.com/inventory/internal/cli.release=$(VERSION)'

.PHONY: build test test-docker lint examples demo dist clean help

build: ## Build bin/inventory
	$(BUILD) -o bin/inventory ./cmd/inventory

examples: ## Build the program that the example shop runs
	CGO_ENABLED=0 $(GO) build -trimpath -buildvcs=false -ldflags '-s -w' -o examples/shop/bin/program ./examples/shop/program

demo: build examples ## Start a server, deploy the example shop, and stay up until Ctrl-C
	@exec examples/demo.sh $(SERVE_FLAGS)

test: ## Run the tests on the built-in Neo4j, or on NEO4J_URI if it is set
	$(GO) run ./internal/localdb/withdb $(GO) test -count=1 ./...

test-docker: ## Run the tests on Neo4j in a container
	$(GO) run ./internal/localdb/withdb -docker $(GO) test -count=1 ./...

lint: ## Run go vet and golangci-lint
	$(GO) vet ./...
	$(LINT) run

dist: ## Build archives for Linux and macOS into dist/
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		name=inventory-$${platform%/*}-$${platform#*/}; \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} $(BUILD) -o dist/$$name/inventory ./cmd/inventory; \
		cp $(wildcard README.md LICENSE CHANGELOG.md) dist/$$name/; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && { sha256sum *.tar.gz 2>/dev/null || shasum -a 256 *.tar.gz; } >SHA256SUMS

clean: ## Remove what was built
	rm -rf bin dist .demo examples/shop/bin

help: ## List the targets
	@awk -F':.*## ' '/^[a-z-]+:.*## / { printf "%-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: generate check-generated test-protocol

generate: ## Generate the GraphQL executor from graph/*.graphqls
	$(GO) generate ./graph

check-generated: generate ## Fail if the generated code was stale
	git diff --exit-code -- graph

test-protocol: ## Check the API with graphql-http, graphql-ws and standardwebhooks (needs Node.js)
	cd internal/server/testdata/protocol && npm ci --ignore-scripts --loglevel=error
	$(GO) run ./internal/localdb/withdb $(GO) test -count=1 -tags tools -run '^TestProtocols$$' ./internal/server

.PHONY: web web-check test-browser bench

web/node_modules: web/package-lock.json
	cd web && npm ci --ignore-scripts --loglevel=error
	touch $@

web: web/node_modules ## Build the console into web/dist, which is committed (needs Node.js)
	cd web && npm run --silent build

web-check: web/node_modules ## Check the console's types and tests, and fail if web/dist is stale
	cd web && npm run --silent check
	set -e; fresh=$$(mktemp -d); trap 'rm -r "$$fresh"' EXIT; \
		(cd web && npx vite build --logLevel warn --outDir "$$fresh" --emptyOutDir); \
		diff -rq web/dist "$$fresh" || { echo 'web/dist is stale: run make web' >&2; exit 1; }

test-browser: build web/node_modules ## Use the console in Chromium, against a real server
	cd web && npm run --silent test:browser

bench: build ## Time inventory beside its peers; BENCH='-help' lists the flags
	bench/peers/install
	$(GO) run ./bench $(BENCH)

.PHONY: test-tools
test-tools: ## Run operations against real SSH, Ansible, OpenTofu, Kubernetes and Puppet (.ci/install-tools)
	PATH="$(CURDIR)/.tools/bin:$$PATH" $(GO) run ./internal/localdb/withdb $(GO) test -count=1 -tags tools -run '^TestTools' ./internal/operation ./e2e

SOAK ?= 10m

.PHONY: soak
soak: build ## Load two servers for SOAK=10m, killing one again and again and restarting Neo4j once
	$(GO) test -tags soak -count=1 -timeout=0 -v ./internal/soak -duration=$(SOAK)

FUZZ ?= 1m

.PHONY: fuzz-ingest
fuzz-ingest: ## Fuzz the loader, and filters through the evaluator, for FUZZ=1m each
	$(GO) test ./internal/ingest -run '^$$' -fuzz FuzzLoad -fuzztime $(FUZZ) -fuzzminimizetime 1s
	$(GO) test ./internal/ingest -run '^$$' -fuzz FuzzFilter -fuzztime $(FUZZ) -fuzzminimizetime 1s
