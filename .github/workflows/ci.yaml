name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  make:
    strategy:
      fail-fast: false
      matrix:
        target: [lint, test, e2e]
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-python@v6
        with: {python-version-file: .python-version}
      - uses: actions/setup-node@v6
        with: {node-version: 26}
      - run: make "$TARGET"
        env:
          TARGET: ${{ matrix.target }}

  example:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {form: broken, exit-code: 1}
          - {form: fixed, exit-code: 0}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - run: docker build --tag lastcall.local/example:dev examples/ci
      - id: lastcall
        uses: ./
        continue-on-error: true
        with:
          manifests: examples/ci/${{ matrix.form }}.yaml
          images: lastcall.local/example:dev
          artifact: lastcall-${{ matrix.form }}
      - name: Check the verdict
        run: test "$GOT" = "$EXPECTED"
        env:
          GOT: ${{ steps.lastcall.outputs.exit-code }}
          EXPECTED: ${{ matrix.exit-code }}
