# Save as .github/workflows/optimize.yml, and replace OWNER/REPOSITORY with where this tool is.
# It uses no secret and only reads, so it works on pull requests from forks.
name: Slow functions

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  scan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install .
      - uses: actions/cache@v4
        with:
          path: .optimize/cache
          key: optimize-${{ github.sha }}
          restore-keys: optimize-
      - uses: OWNER/REPOSITORY@main
