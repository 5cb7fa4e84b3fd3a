name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: make test-c test-python

  macos:
    runs-on: macos-14
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "$(grep ^ai-edge-litert scripts/requirements.txt)" ml_dtypes .
      - run: python scripts/check_install.py
      - run: >-
          cmake -S . -B build -DTWITE_CLI=OFF -DTWITE_CXX=OFF -DTWITE_CROSS_TESTS=ON
          -DTWITE_PORT_TESTS=ON -DPython3_EXECUTABLE="$(command -v python)"
      - run: cmake --build build --parallel 3 --target all check_kernels
      - run: build/tests/cross/check_kernels
      - run: ctest --test-dir build --output-on-failure --no-tests=error

  windows:
    runs-on: windows-2022
    env:
      CC: gcc
      CMAKE_GENERATOR: Ninja
    defaults:
      run:
        shell: bash
    steps:
      # The headers of the drop-in library include symbolic links.
      - run: git config --global core.symlinks true
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "$(grep ^ai-edge-litert scripts/requirements.txt)" ml_dtypes ninja
      - run: pip install .
      - run: python scripts/check_install.py
      - run: >-
          cmake -S . -B build -DTWITE_CLI=OFF -DTWITE_CXX=OFF -DTWITE_CROSS_TESTS=ON
          -DTWITE_PORT_TESTS=ON -DPython3_EXECUTABLE="$(cygpath -m "$(command -v python)")"
      - run: cmake --build build --target all check_kernels
      - run: build/tests/cross/check_kernels
      - run: ctest --test-dir build --output-on-failure --no-tests=error
