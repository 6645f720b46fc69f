name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.14"]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Allow the user namespaces that bubblewrap needs
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.14"]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install Seasoned, and the GNU tools that the tests' shell lines use
        run: |
          brew install coreutils gnu-sed
          echo "$(brew --prefix coreutils)/libexec/gnubin" >> "$GITHUB_PATH"
          echo "$(brew --prefix gnu-sed)/libexec/gnubin" >> "$GITHUB_PATH"
          python -m venv .venv
          .venv/bin/pip install -q -e ".[test]"
      # Without a sandbox its tests would be skipped, so this step must fail instead.
      - name: Check that Seatbelt passes its self-test
        run: |
          .venv/bin/python - <<'PYTHON'
          from seasoned.memory.store.settings import Settings
          from seasoned.checks.sandbox.sandbox import sandbox_problem
          raise SystemExit(sandbox_problem(Settings()))
          PYTHON
      - name: Run the suite, skipping what needs bubblewrap or a real host
        run: env -u CI .venv/bin/pytest -n auto
      - name: Try the runner's toolchains in the sandbox
        if: ${{ !cancelled() }}
        run: .venv/bin/python -m benchmarks.toolchains

  windows:
    runs-on: windows-2025
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.14"]
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m venv .venv && .venv/Scripts/python -m pip install -q -e ".[test]"
      - name: Test scan, capture and serving, skipping what needs a sandbox
        run: |
          unset CI
          .venv/Scripts/python -m pytest -n auto tests/cli/test_scan.py tests/history \
            tests/hook/test_payloads.py tests/checks/sandbox/test_windows_roots.py \
            tests/server/test_serving.py tests/server/test_recording.py
