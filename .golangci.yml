version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, unconvert, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
    rules:
      # The binding's Destroy is its Close, which the preset lets a defer leave unchecked.
      - linters: [errcheck]
        source: defer .*\.Destroy\(\)
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
