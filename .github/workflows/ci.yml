name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - run: npm ci
      - run: npm run lint
      - run: npm run typecheck

  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - run: npm ci
      - run: npm test

  # The test suite needs a POSIX shell. This job does what a user does, on every system.
  use:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - run: npm ci
      - name: Generate a package, install it and call its tools
        run: node dist/generator/bin.js --spec specs/notes.yaml --name notes-mcp --out "../my notes" --install
      - name: Check that it is up to date
        run: node dist/generator/bin.js --out "../my notes" --check
      - name: Search from a shell, on isolated-vm
        env:
          NOTES_MCP_SANDBOX: isolated-vm
        run: node "../my notes/runtime/bin.js" search "async () => find('list notes')"
      - name: Print a host's configuration
        run: node "../my notes/runtime/bin.js" config claude-code
