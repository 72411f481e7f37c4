# The code that runs on several goroutines, under the race detector.
go test -race ./graph ./diff ./internal/base/console ./internal/runtime/ort
go test -race -run 'SharedWork|Matrix|GoesOnAfter|FuzzCommands' ./epcompat ./internal/cli ./cmd/onnxtool
