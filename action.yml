name: onnxtool
description: Fail a pull request if an ONNX model is invalid, or no longer runs on the NPU or GPU
branding: {icon: cpu, color: blue}

inputs:
  models:
    description: Paths or patterns such as models/**/*.onnx, one on each line. With none, the command is only installed
    default: ''
  ep:
    description: The execution providers, such as qnn or qnn,dml. With none, all are reported and none can fail
    default: ''
  flags:
    description: More flags of `onnxtool compat`, such as --soc SM8650 --min-coverage 100 --max-partitions 1
    default: ''

outputs:
  json:
    description: The path of the report as JSON, with one line for each model
    value: ${{ steps.report.outputs.json }}

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with: {go-version: stable, cache: false}

    - name: Install onnxtool
      shell: bash
      run: |
        CGO_ENABLED=0 GOBIN="$RUNNER_TEMP/onnxtool" go install -C "$GITHUB_ACTION_PATH" -trimpath ./cmd/onnxtool
        echo "$RUNNER_TEMP/onnxtool" >>"$GITHUB_PATH"

    - name: Check the models
      id: report
      if: inputs.models != ''
      shell: bash
      env:
        MODELS: ${{ inputs.models }}
        EP: ${{ inputs.ep }}
        FLAGS: ${{ inputs.flags }}
      run: |
        set -f # onnxtool expands the patterns
        IFS=$'\r\n' models=($MODELS)
        IFS=$' \t\r\n' flags=(${EP:+"--ep=$EP"} $FLAGS)
        json=$RUNNER_TEMP/onnxtool-$RANDOM$RANDOM.jsonl status=0
        echo "json=$json" >>"$GITHUB_OUTPUT"
        onnxtool check -- "${models[@]}" || status=$?
        onnxtool compat --format markdown --save-json "$json" "${flags[@]}" -- "${models[@]}" | tee -a "$GITHUB_STEP_SUMMARY" || status=$?
        exit $status
