LINT_VERSION := v2.15.0
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/canal-server-test/tools
GOLANGCI_LINT := $(TOOLS)/$(LINT_VERSION)/golangci-lint

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST ?= dist

# Tests and benchmarks run what is shipped. The race detector needs CGO_ENABLED=1.
export CGO_ENABLED ?= 0

.PHONY: build dist demo demo-kafka demo-join test lint interop bench generate

# One static binary.
build:
	go build -o bin/canal-server ./cmd/canal-server

# A tarball in Canal's layout for each platform.
dist:
	deploy/dist.sh "$(DIST)" "$(VERSION)" $(PLATFORMS)

# Starts a database and the server, and prints changes as a client receives them.
demo:
	@go run ./test/demo

# The same, as flat messages in a Kafka topic. The broker is built in, so it needs no Java.
demo-kafka:
	@go run ./test/demo -kafka

# Two windowed joins, of existing rows and then of live ones.
demo-join:
	@go run ./test/demo -join

# Against one database server; CANAL_TEST_SERVER chooses which.
test:
	go test ./...

lint: $(GOLANGCI_LINT)
	go vet -tags interop ./...
	$(GOLANGCI_LINT) run ./...

# Against all five database servers, and with Canal's own clients, Kafka, Flink, a browser and the tarball (needs Java, Maven and Chromium).
# The long crash test: go test -tags interop -v -run KafkaCrashes ./test/interop -kills 20
# The long fault run: go test -tags interop -v -timeout 30m ./test/faults -faults 1000 -seed 7 -artifacts
interop:
	CANAL_TEST_SERVER=all go test -timeout 20m ./...
	go test -tags interop -count=1 -run Browser ./server/admin
	go test -tags interop -count=1 -v ./test/interop
	go test -tags interop -count=1 -v ./test/faults

# For its flags: make bench ARGS=-h
bench:
	@go run ./test/bench $(ARGS)

generate:
	go generate ./...

$(GOLANGCI_LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
