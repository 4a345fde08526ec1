version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gochecknoglobals
    - gochecknoinits
    - gocritic
    - gocyclo
    - gosec
    - intrange
    - lll
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        pure-classifier:
          files: ["**/classify/*.go", "!$test"]
          list-mode: strict
          allow: [cmp$, encoding/hex$, fmt$, maps$, math$, net/netip$, slices$, strconv$, strings$, time$]
        unsafe-in-verbs-only:
          files: ["!**/internal/node/verbs/*.go"]
          deny:
            - pkg: unsafe
              desc: only package verbs may use it
    gocyclo:
      min-complexity: 25
    gosec:
      excludes:
        - G103 # package verbs exists to use unsafe
        - G115 # narrowing conversions are how wire and C structures are filled
        - G404 # chance picks flows and drives the simulator; the token is from crypto/rand
    lll:
      line-length: 140
      tab-width: 2
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: dashboards/
        text: "SA1019.*dashboardv2" # only the classic schema loads in every Grafana in use
      - source: "`"
        linters: [lll] # a pattern or a fixture reads best in one piece
      - path: _test\.go
        linters: [gosec] # tests run programs and read files by computed names
      - path: _test\.go
        text: "is a global variable"
        source: "= flag\\."

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/railscope/railscope]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
