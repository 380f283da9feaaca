name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13"]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: bash .ci/run

  short-run:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, windows-2022]
    defaults:
      run:
        shell: bash
    env:
      EXPERIMENT: experiments/cartpole.yaml seeds=2 base.steps=4096
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python tools/install.py
      - run: echo "$GITHUB_WORKSPACE/.venv/$SCRIPTS" >> "$GITHUB_PATH"
        env:
          SCRIPTS: ${{ runner.os == 'Windows' && 'Scripts' || 'bin' }}
      - run: rlrepro doctor experiments/cartpole.yaml
      - run: rlrepro run $EXPERIMENT --out "$RUNNER_TEMP/out"
      - run: rlrepro verify $EXPERIMENT --out "$RUNNER_TEMP/out"

  bounds:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.11
            3.12
      - run: pip install --constraint requirements/constraints.txt nox
      - run: nox --session bounds

  wheels:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install --constraint requirements/constraints.txt uv
      - run: python tools/wheels.py
