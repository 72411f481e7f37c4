# Inferred shapes equal those of real runs, and runtime mode knows what ONNX Runtime knows.
go test ./internal/analysis/facts -run 'OfARun|RuntimeModeOn|RandomGraphs' -thorough
