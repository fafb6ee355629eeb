name: optimize scan
description: >-
  Flag Python functions that are measurably slow, or verify that a pull request changes only speed.
  Needs no model, key or write access.
branding:
  icon: zap
  color: green

inputs:
  command:
    description: >-
      `scan`, or `verify` to check that all that changed behaves as before. That takes `since`,
      `tests`, `workload` and `python`.
    default: scan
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
    description: Kinds of finding, any or none, with commas. By default, the project's setting.
    default: ""
  tests:
    description: A command whose calls become inputs.
    default: ""
  workload:
    description: A command whose hottest functions are flagged, or which `verify` compares and times.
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
  verdict:
    description: With `verify`, its verdict.
    value: ${{ steps.verify.outputs.verdict }}

runs:
  using: composite
  steps:
    # The project keeps its own Python, which may be too old for the tool, and its packages.
    - name: Python for the tool
      id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.14"
        update-environment: false

    - name: Install
      shell: bash
      env:
        TOOL_PYTHON: ${{ steps.python.outputs.python-path }}
        COMMAND: ${{ inputs.command }}
      run: |
        if [ "$COMMAND" != scan ] && [ "$COMMAND" != verify ]; then
          echo "::error::The input named command must be scan or verify."
          exit 2
        fi
        "$TOOL_PYTHON" -I -m venv "$RUNNER_TEMP/optimize"
        "$RUNNER_TEMP/optimize/bin/pip" install --quiet "$GITHUB_ACTION_PATH"

    # Inputs arrive as variables, since an expression in the script would be run as shell code.
    - name: Scan
      id: scan
      if: inputs.command == 'scan'
      shell: bash
      env:
        SCAN_PATHS: ${{ inputs.paths }}
        OPTIMIZE_SINCE: ${{ inputs.since }}
        OPTIMIZE_TESTS: ${{ inputs.tests }}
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
        tool="$RUNNER_TEMP/optimize/bin"
        "$tool/optimize" scan --format github \
          --also "markdown=$reports/scan.md" --also "sarif=$reports/scan.sarif" \
          -- "${paths[@]}" || status=$?
        if [ -f "$reports/scan.sarif" ]; then
          cat "$reports/scan.md" >>"$GITHUB_STEP_SUMMARY"
          count='import json, sys; print(len(json.load(sys.stdin)["runs"][0]["results"]))'
          echo "findings=$("$tool/python" -I -c "$count" <"$reports/scan.sarif")" >>"$GITHUB_OUTPUT"
          echo "sarif=$reports/scan.sarif" >>"$GITHUB_OUTPUT"
        fi
        exit "$status"

    - name: Verify
      id: verify
      if: inputs.command == 'verify'
      shell: bash
      env:
        SINCE: ${{ inputs.since }}
        OPTIMIZE_TESTS: ${{ inputs.tests }}
        OPTIMIZE_WORKLOAD: ${{ inputs.workload }}
        OPTIMIZE_PYTHON: ${{ inputs.python }}
      run: |
        if [ "${SINCE:-origin/}" = origin/ ]; then
          echo "::error::Outside a pull request, verify needs the input named since."
          exit 2
        fi
        tool="$RUNNER_TEMP/optimize/bin"
        status=0
        document=$("$tool/optimize" verify --since "$SINCE" --json) || status=$?
        # The runner obeys "##[" anywhere in a line of the log. To JSON, the escape is the same text.
        shown=$("$tool/python" -I -m json.tool --indent 1 <<<"$document" | sed 's/##\[/#\\u0023[/g')
        echo "$shown"
        printf '## optimize verify\n\n~~~json\n%s\n~~~\n' "$shown" >>"$GITHUB_STEP_SUMMARY"
        verdict='import json, sys; print(json.load(sys.stdin).get("verdict", ""))'
        echo "verdict=$("$tool/python" -I -c "$verdict" <<<"$document")" >>"$GITHUB_OUTPUT"
        exit "$status"
