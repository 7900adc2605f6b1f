name: check

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      leaves:
        description: Leaves to run, separated by commas; empty runs all
        type: string

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      # For a pull request this is the merge commit, whose first parent is the base.
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-java@v5
        id: newest
        with:
          distribution: temurin
          java-version: 25
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 17
          cache: maven
      # Its cache of compiled packages spares most of the servers' build.
      - uses: actions/setup-go@v6
        with:
          go-version-file: test-support/servers/go.mod
          cache-dependency-path: test-support/servers/go.sum
      # bin/fetch-tools gets SeaweedFS from conda-forge with it.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Install Valgrind for the tap's tests
        run: sudo apt-get update && sudo apt-get install -y valgrind
      - name: Run the leaves
        run: .ci/run
        env:
          LEAF_JOBS: ${{ inputs.leaves }}
          NEWEST_JAVA_HOME: ${{ steps.newest.outputs.path }}
      - name: Compare the API with the base's
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        run: bin/api-check HEAD^1
      - name: Keep the logs
        if: ${{ !cancelled() }}
        continue-on-error: true
        timeout-minutes: 3
        uses: actions/upload-artifact@v7
        with:
          name: logs-${{ matrix.runner }}-${{ github.run_attempt }}
          include-hidden-files: true
          retention-days: 14
          path: |
            .check/run.*/*.log
            .check/run.*/**/*-reports/
