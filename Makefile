GOLANGCI_LINT := v2.15.0
NFPM_VERSION := v2.48.0
NODE_EXPORTER := v1.13.1
LINTER := .cache/golangci-lint-$(GOLANGCI_LINT)/golangci-lint
NFPM := .cache/nfpm-$(NFPM_VERSION)/nfpm
TAGS := e2e,accuracy,bench,compat
# The commit that was released last.
RELEASE := 96027e0
RELEASED := .cache/releases/$(RELEASE)/bin/railscope

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
BINARY ?= bin/railscope
PREFIX ?= /usr/local
SYSCONFDIR ?= /etc
SHARE = $(DESTDIR)$(PREFIX)/share

LAB = go test -count 1 -v -parallel 32 ./internal/e2e

.PHONY: build install dist demo demo-stack test test-race test-long compat lint lab e2e e2e-fleet e2e-systemd manual accuracy accuracy-fleet bench bench-fleet soak fuzz generate clean

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '-s -X github.com/prometheus/common/version.Version=$(VERSION)' -o $(BINARY) ./cmd/railscope

bin/railscope:
	$(MAKE) build

# After make build. It keeps an environment file that is already there.
install: bin/railscope
	install -D -m 755 $(BINARY) '$(DESTDIR)$(PREFIX)/bin/railscope'
	install -D -m 755 -t '$(DESTDIR)$(PREFIX)/libexec/railscope' deploy/systemd/railscope-audit deploy/slurm/railscope-prolog deploy/slurm/railscope-healthcheck
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/lib/systemd/system' deploy/systemd/*.service deploy/systemd/*.timer
	sed -i 's|=/usr/|=$(PREFIX)/|; s|=-/etc/|=-$(SYSCONFDIR)/|' '$(DESTDIR)$(PREFIX)'/lib/systemd/system/railscope*.service
	test -e '$(DESTDIR)$(SYSCONFDIR)/default/railscope' || install -D -m 644 deploy/systemd/railscope.env '$(DESTDIR)$(SYSCONFDIR)/default/railscope'
	install -D -m 644 -t '$(SHARE)/railscope/alerts' alerts/*.yml
	install -D -m 644 -t '$(SHARE)/railscope/dashboards' dashboards/*.json dashboards/provisioning.yml
	install -D -m 644 -t '$(SHARE)/doc/railscope' README.md CHANGELOG.md LICENSE deploy/slurm/check.sbatch deploy/spur/check.sh
	install -D -m 644 -t '$(SHARE)/railscope' deploy/nhc/railscope.nhc deploy/alertmanager/*
	install -D -m 644 deploy/node-problem-detector/railscope.json '$(SHARE)/railscope/node-problem-detector.json'
	install -D -m 644 -t '$(SHARE)/doc/railscope/docs' docs/*.md docs/*.png docs/*.svg
	install -d '$(SHARE)/man/man1' '$(SHARE)/bash-completion/completions' '$(SHARE)/zsh/site-functions'
	bin/railscope --help-man | gzip -9n >'$(SHARE)/man/man1/railscope.1.gz'
	bin/railscope --completion-script-bash >'$(SHARE)/bash-completion/completions/railscope'
	bin/railscope --completion-script-zsh >'$(SHARE)/zsh/site-functions/_railscope'

dist: build $(NFPM)
	deploy/package/dist '$(VERSION)' $(NFPM)

$(NFPM):
	GOBIN=$(CURDIR)/$(@D) CGO_ENABLED=0 go install -trimpath github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)

# ARGS='--scenario dead-port' picks a scenario, and ARGS='--nodes 64' a size.
demo: build
	bin/railscope demo $(if $(findstring --nodes,$(ARGS)),,--nodes 24) $(ARGS)

demo-stack: build
	deploy/demo-stack $(ARGS)

# RACE=-race adds the race detector, which needs a C compiler.
PACKAGES = ./...
test:
	GOGC=400 go test -short -timeout 30m $(RACE) $(PACKAGES)

# The race detector, on the packages that run goroutines and on a sample of the simulated clusters.
test-race:
	$(MAKE) test RACE=-race PACKAGES='./cmd/... ./collector ./internal/node/... ./internal/report/server ./internal/run/rendezvous'
	go test -race -short ./internal/fleet -skip 'KeepNoReading|SwitchedOff'
	go test -race -short ./internal/sim -run 'TestAPortThatDiesTwice|TestAnExporterThatHardlyRuns'

test-long:
	GOGC=400 go test -timeout 60m ./internal/sim

compat: build $(RELEASED)
	go test -count 1 -tags compat ./internal/compat

.cache/releases/%/bin/railscope:
	rm -rf .cache/releases
	mkdir -p .cache/releases/$*
	git archive --output .cache/release.tar $*
	tar --extract --file .cache/release.tar --directory .cache/releases/$*
	$(MAKE) --directory .cache/releases/$* build VERSION=$* BINARY=bin/railscope

lint: $(LINTER)
	go vet -tags $(TAGS) ./...
	$(LINTER) run --build-tags $(TAGS) ./...

$(LINTER):
	GOBIN=$(CURDIR)/$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT)

# This and the targets that use it need root on Debian.
lab: dist $(RELEASED)
	internal/e2e/testdata/install

# RUN=TestVerdicts/IPv6 picks tests, and SKIP leaves some out.
e2e: lab
	$(LAB) -tags e2e -timeout 60m -run '$(RUN)' -skip '$(SKIP)'

# Every fault of the fleet's tests, of which e2e runs a sample.
e2e-fleet: lab
	$(LAB) -tags e2e -timeout 120m -run 'TestFleetOn$(RUN)' -args -every-fault

# The packages under systemd, on amd64 and arm64.
e2e-systemd: lab
	command -v qemu-system-aarch64 || apt-get install --yes --no-install-recommends qemu-system-arm
	internal/e2e/testdata/build-system .cache/lab/amd64 trixie amd64
	internal/e2e/testdata/build-system .cache/lab/arm64 bookworm arm64
	$(LAB) -tags e2e,bench -timeout 30m -run TestSystemd

# Rewrites the output and the picture that the manual shows.
manual: lab
	$(LAB) -tags e2e -timeout 30m -run 'TestTheDailyQuestions|TestFleetOnTwoTiers|TestFleetOnBGP$$|TestTheManuals|TestTheFleetPage' -args -update

# RUN=Scrape picks rows.
bench: lab
	GOBIN=$(CURDIR)/.cache/lab CGO_ENABLED=0 go install -trimpath -ldflags -s github.com/prometheus/node_exporter@$(NODE_EXPORTER)
	$(LAB) -tags e2e,bench -timeout 60m -run 'TestBench$(RUN)'
	go test -run '^$$' -bench . -benchtime 3x ./internal/formats/audit ./internal/fabric/diagnose

bench-fleet: lab
	$(LAB) -tags e2e,bench -timeout 30m -run TestFleetCost

soak: lab
	$(LAB) -tags e2e,bench -timeout 120m -run 'TestSoak$(RUN)' -args $(ARGS)

# Runs each fuzz target for FUZZTIME.
FUZZTIME ?= 2m
fuzz:
	grep -r --include '*_test.go' -o '^func Fuzz\w*' . | sed 's|/[^/]*:func | |' | while read -r package target; do \
		go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 10x $$package || exit; \
	done

# ARGS='-clusters 500 -explain' runs fewer, and describes each miss.
accuracy:
	GOGC=800 go test -tags accuracy -count 1 -v -timeout 0 -run TestAccuracy ./internal/sim -args $(ARGS)

# RUN=MadeUp, SmallFleets, NoisyFleets, Siblings, Detours, Restarts, Clocks, Blips, RealAgents, Withdrawals, SoundFleets, Served or Soaks picks one,
# and ARGS='-timelines 100 -explain' plays fewer.
accuracy-fleet:
	go test -tags accuracy -count 1 -v -timeout 0 -run 'Test$(or $(RUN),MadeUp|TestSmallFleets|TestWithdrawals|TestSoundFleets)' ./internal/sim/timeline -args $(ARGS)

# Rewrites the dashboards, the golden files, docs/metrics.md and the tables of docs/findings.md.
generate:
	cd dashboards && go run ./generate
	go test ./collector ./internal/report ./internal/formats/mori -update

clean:
	rm -rf bin dist .cache
