name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # The script installs Debian's packages, so it runs as root in a container.
    container: python:3.12-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: Let git read a checkout that the runner's user owns
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: python -m pip install uv
      - name: Fetch the pinned registry, which the generator's tests need
        run: |
          registry="$RUNNER_TEMP/cl.xml"
          python -c 'import sys; from tools.generator.pinned import URL, read_registry
          sys.stdout.buffer.write(read_registry(URL))' > "$registry"
          echo "RAWCL_REGISTRY=$registry" >> "$GITHUB_ENV"
      - run: bash .ci/run
