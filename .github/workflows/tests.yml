name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm]
        python: ["3.10", "3.14"] # the newest that ahocorasick_rs has wheels for
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Let py-spy trace the tests' processes
        run: sudo sysctl kernel.yama.ptrace_scope=0
      - name: Tests, as the README runs them
        run: python3 -m venv .venv && .venv/bin/pip install -q -e '.[test]' && .venv/bin/pytest
      - name: Slow tests
        run: .venv/bin/pytest -m slow
        env:
          CCUTOOL_CASE_STEP: "5"
      - name: Lint and types
        run: |
          .venv/bin/pip install -q -e '.[dev]'
          .venv/bin/ruff check .
          .venv/bin/ruff format --check .
          .venv/bin/mypy --python-version ${{ matrix.python }}
          .venv/bin/python .ci/check_cpp.py

  wheel:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: .ci/check_wheel

  lowest-versions:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.10"
      - name: Let py-spy trace the tests' processes
        run: sudo sysctl kernel.yama.ptrace_scope=0
      - name: Tests, with the oldest packages that pyproject.toml allows
        run: |
          python3 -m venv .venv && .venv/bin/pip install -q uv
          .venv/bin/uv pip install -q --resolution lowest-direct -e '.[test]'
          .venv/bin/pytest
