name: Benchmark on Arm

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  benchmark:
    runs-on: ubuntu-24.04-arm
    steps:
      - uses: actions/checkout@v4
      - run: make bench-board | tee benchmark.log
        shell: bash
      - run: sed -n '/^twite .* with /,$p' benchmark.log >> "$GITHUB_STEP_SUMMARY"
