GOLANGCI_LINT := v2.15.0
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
LINTER := .cache/golangci-lint-$(GOLANGCI_LINT)/golangci-lint
TAGS := e2e,accuracy

# The race detector needs a C compiler, which the rest does not.
RACE ?= $(if $(shell command -v $$(go env CC)),-race)

.PHONY: build demo demo-stack test lint e2e accuracy generate clean

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '-X github.com/prometheus/common/version.Version=$(VERSION)' -o bin/railscope ./cmd/railscope

# ARGS='--scenario dead-port' picks a scenario.
demo: build
	bin/railscope demo $(ARGS)

demo-stack: build
	deploy/demo-stack $(ARGS)

test:
	@test -n '$(RACE)' || echo 'There is no C compiler, so the tests run without the race detector.'
	go test $(RACE) ./...

lint: $(LINTER)
	go vet -tags $(TAGS) ./...
	$(LINTER) run --build-tags $(TAGS) ./...

$(LINTER):
	GOBIN=$(CURDIR)/$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT)

# Needs root on Debian. RUN=TestVerdicts/IPv6 picks tests.
e2e: build
	internal/e2e/testdata/install
	go test -tags e2e -count 1 -v -parallel 8 -timeout 40m -run '$(RUN)' ./internal/e2e

# ARGS='-clusters 500 -explain' runs fewer, and describes each miss.
accuracy:
	GOGC=800 go test -tags accuracy -count 1 -v -timeout 0 -run TestAccuracy ./internal/sim -args $(ARGS)

# Rewrites the dashboards, the golden metrics and docs/metrics.md.
generate:
	cd dashboards && go run ./generate
	go test ./collector -update

clean:
	rm -rf bin .cache
