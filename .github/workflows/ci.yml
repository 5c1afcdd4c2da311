name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch: # Started by hand, it runs the whole matrix.

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # The script installs Debian's packages, so it runs as root in a container.
    container: python:3.12-bookworm
    timeout-minutes: 90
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
      - run: bash .ci/run ${{ github.event_name == 'workflow_dispatch' && '--all' || '' }}

  arm:
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: sudo apt-get update && sudo apt-get install -y pocl-opencl-icd
      - run: python -m pip install -e '.[test]'
      - run: python -m highlevel doctor
      - run: python -m highlevel demo
      - run: python -m pytest -n auto --system pocl --whole

  macos:
    runs-on: macos-latest
    timeout-minutes: 45
    defaults:
      run:
        shell: bash -el {0}
    steps:
      - uses: actions/checkout@v4
      # A runner is a virtual machine, where Apple's own OpenCL may have no device.
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: test
          create-args: python=3.12 pip pocl-cpu
      - run: python -m pip install -e . hypothesis pillow pytest pytest-timeout
      - run: python -m highlevel doctor
      - run: python -m highlevel demo
      # The tests that Wine runs are those that need nothing of Linux.
      - run: python -m pytest --system windows --whole

  windows:
    runs-on: windows-latest
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install -e . hypothesis pillow pytest pytest-timeout intel-opencl-rt
      - run: python -m highlevel doctor
      - run: python -m highlevel demo
      - run: python -m pytest --system windows --whole
