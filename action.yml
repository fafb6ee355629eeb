name: optimize scan
description: Flag Python functions that are measurably slow. Needs no model, key or write access.
branding:
  icon: zap
  color: green

inputs:
  paths:
    description: Files or folders to scan, one a line.
    default: .
  since:
    description: >-
      Scan only what changed since the merge base with this ref, which needs `fetch-depth: 0` on the
      checkout. By default a pull request's base branch. Empty scans everything.
    # Not the event's `base.sha`, which can be older than what the checkout was merged onto.
    default: origin/${{ github.base_ref }}
  fail-on:
    description: growth, hot, regression, any or none, with commas. By default, the project's setting.
    default: ""
  workload:
    description: A command whose hottest functions are flagged.
    default: ""
  shard:
    description: I/N, to take one share of the files.
    default: 1/1
  max-time:
    description: When to stop measuring. What is left is listed as skipped.
    default: 10m
  python:
    description: The interpreter that has the project's packages.
    default: python

outputs:
  findings:
    description: How many findings there are.
    value: ${{ steps.scan.outputs.findings }}
  sarif:
    description: The path of the SARIF report.
    value: ${{ steps.scan.outputs.sarif }}

runs:
  using: composite
  steps:
    # An environment of its own, so that the project's packages keep their versions.
    - name: Install
      shell: bash
      run: |
        python3 -I -m venv "$RUNNER_TEMP/optimize"
        "$RUNNER_TEMP/optimize/bin/pip" install --quiet "$GITHUB_ACTION_PATH"

    # Inputs arrive as variables, since an expression in the script would be run as shell code.
    - name: Scan
      id: scan
      shell: bash
      env:
        SCAN_PATHS: ${{ inputs.paths }}
        OPTIMIZE_SINCE: ${{ inputs.since }}
        OPTIMIZE_FAIL_ON: ${{ inputs.fail-on }}
        OPTIMIZE_WORKLOAD: ${{ inputs.workload }}
        OPTIMIZE_SHARD: ${{ inputs.shard }}
        OPTIMIZE_MAX_TIME: ${{ inputs.max-time }}
        OPTIMIZE_PYTHON: ${{ inputs.python }}
      run: |
        # Outside a pull request there is no base branch.
        if [ "$OPTIMIZE_SINCE" = origin/ ]; then unset OPTIMIZE_SINCE; fi
        paths=()
        while IFS= read -r path; do
          if [ -n "$path" ]; then paths+=("$path"); fi
        done <<<"$SCAN_PATHS"
        reports=$(mktemp -d "$RUNNER_TEMP/optimize-reports.XXXXXX")
        status=0
        "$RUNNER_TEMP/optimize/bin/optimize" scan --format github \
          --also "markdown=$reports/scan.md" --also "sarif=$reports/scan.sarif" \
          -- "${paths[@]}" || status=$?
        if [ -f "$reports/scan.sarif" ]; then
          cat "$reports/scan.md" >>"$GITHUB_STEP_SUMMARY"
          count='import json, sys; print(len(json.load(sys.stdin)["runs"][0]["results"]))'
          echo "findings=$(python3 -I -c "$count" <"$reports/scan.sarif")" >>"$GITHUB_OUTPUT"
          echo "sarif=$reports/scan.sarif" >>"$GITHUB_OUTPUT"
        fi
        exit "$status"
