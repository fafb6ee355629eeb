# `system`, because the functions are run, and need the project's own packages. An environment that
# pre-commit made would hide them.
- id: optimize-scan
  name: optimize scan
  description: Flag Python functions that are measurably slow.
  entry: optimize scan
  language: system
  types: [python]
  # Parallel scans would disturb each other's timings.
  require_serial: true
