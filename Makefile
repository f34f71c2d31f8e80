# Written for GNU Make 3.81, which macOS ships.

export CGO_ENABLED := 0

GOLANGCI_VERSION := v2.15.0
GOLANGCI := .tools/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint

.PHONY: build test lint demo cross bench

build:
	@scripts/setup.sh go
	go build -o bin/warden ./cmd/warden

test: build
	@scripts/setup.sh git ps browser adb
	WARDEN_TEST_BINARY="$$PWD/bin/warden" go test -count=1 ./...

# MATTERMOST names a checkout of mattermost-mobile. `go run ./internal/bench -h` lists BENCHFLAGS.
bench: build
	@scripts/setup.sh git ps browser
	go run ./internal/bench -mattermost "$$MATTERMOST" $(BENCHFLAGS)
	WARDEN_TEST_BINARY="$$PWD/bin/warden" go test -p 1 -run '^$$' -bench . ./internal/acceptance/gate ./lease ./internal/proc ./devices/internal/web

demo: build
	@scripts/demo.sh

lint: $(GOLANGCI)
	@scripts/setup.sh go git node packages=examples/shop
	@files=$$(git ls-files -z --cached --others --exclude-standard '*.go' | xargs -0 gofmt -l) || exit 1; \
		test -z "$$files" || { printf 'run gofmt -w on:\n%s\n' "$$files" >&2; exit 1; }
	go vet ./...
	$(GOLANGCI) run --allow-parallel-runners ./...
	go mod tidy -diff
	cd examples/shop && npm run --silent typecheck

cross:
	@scripts/setup.sh go
	GOOS=darwin GOARCH=arm64 go build -o bin/darwin-arm64/warden ./cmd/warden
	GOOS=darwin GOARCH=arm64 go vet ./...

$(GOLANGCI):
	@scripts/setup.sh go
	GOBIN="$$PWD/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)
