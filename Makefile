# `make help` lists the targets.

GO ?= go
LINT ?= golangci-lint
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
PLATFORMS = linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
# With no cgo the binary is static, and starts without the dynamic loader.
BUILD = CGO_ENABLED=0 $(GO) build -trimpath -ldflags '-s -w -X example.com/inventory/internal/cli.release=$(VERSION)'

.PHONY: build test test-docker lint demo dist clean help

build: ## Build bin/inventory
	$(BUILD) -o bin/inventory ./cmd/inventory

test: ## Run the tests on the built-in Neo4j, or on NEO4J_URI if it is set
	$(GO) run ./internal/localdb/withdb $(GO) test ./...

test-docker: ## Run the tests on Neo4j in a container
	$(GO) run ./internal/localdb/withdb -docker $(GO) test ./...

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
	rm -rf bin dist .demo

help: ## List the targets
	@awk -F':.*## ' '/^[a-z-]+:.*## / { printf "%-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: generate check-generated

generate: ## Generate the GraphQL executor from graph/*.graphqls
	$(GO) generate ./graph

check-generated: generate ## Fail if the generated code was stale
	git diff --exit-code -- graph
