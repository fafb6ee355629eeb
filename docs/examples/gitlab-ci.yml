# Add to .gitlab-ci.yml, and set OPTIMIZER to what pip installs this tool from.
slow-functions:
  image: python:3.12  # the project's Python, from 3.9 on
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
    # uv gives the tool a Python of its own.
    - pip install uv && UV_TOOL_BIN_DIR=/usr/local/bin uv tool install --python 3.14 "$OPTIMIZER"
    # A kernel that is too old for the local sandbox needs Docker, and so a privileged runner.
    - |
      if ! optimize doctor --sandbox local --json | grep -q '"sandbox": "local"'; then
        apt-get update && apt-get install -y --no-install-recommends docker.io
        dockerd --bridge=none --iptables=false --ip6tables=false --ip-forward=false \
          --ip-masq=false --storage-driver=vfs >/tmp/dockerd.log 2>&1 &
        for _ in $(seq 60); do [ -S /var/run/docker.sock ] && break; sleep 1; done
      fi
    # The first is set where the pipeline runs on the merged result.
    - BASE="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
    - optimize scan --since "$BASE" --also markdown=scan.md
  artifacts:
    when: always
    paths: [scan.md]
