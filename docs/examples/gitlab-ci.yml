# Add to .gitlab-ci.yml, and set OPTIMIZER to what pip installs this tool from.
slow-functions:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    OPTIMIZER: git+https://example.com/OWNER/REPOSITORY.git
  cache:
    key: optimize
    paths: [.optimize/cache]
    when: always
  script:
    - python -m venv .venv && .venv/bin/pip install .
    - python -m venv /tmp/optimize && /tmp/optimize/bin/pip install "$OPTIMIZER"
    # The first is set where the pipeline runs on the merged result.
    - BASE="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
    - /tmp/optimize/bin/optimize scan --since "$BASE" --also markdown=scan.md
  artifacts:
    when: always
    paths: [scan.md]
