name: CI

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

jobs:
  # The linters, the manual's site, the tests, and a few jobs on the lowest versions of the dependencies.
  # Those versions have no wheels for the newest Python, so this job takes the oldest.
  everything:
    name: Linters, docs and tests (ubuntu-latest, 3.11)
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
      - run: .ci/run

  # The main job after a plain install, and then the tests.
  tests:
    name: Tests (${{ matrix.os }}, ${{ matrix.python }})
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
        exclude:
          - {os: ubuntu-latest, python: "3.11"}  # the job above has it
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: pip install .
      - run: rlrun learner=gemetd task=collision
      - run: pip install -e ".[test]"
      - run: pytest -n auto
