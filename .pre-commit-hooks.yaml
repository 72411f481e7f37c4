- id: onnxtool-check
  name: ONNX models are valid
  description: Runs `onnxtool check` on the models that changed.
  entry: onnxtool check
  language: golang
  files: (?i)\.onnx$
  require_serial: true

- id: onnxtool-compat
  name: ONNX models run on the provider
  description: Runs `onnxtool compat`. Name the provider and the limits in args, as in [--ep=qnn, --min-coverage=100].
  entry: onnxtool compat
  language: golang
  files: (?i)\.onnx$
  require_serial: true
