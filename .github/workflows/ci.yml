name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    services:
      postgres:
        image: postgres:15
        env:
          POSTGRES_HOST_AUTH_METHOD: trust
        ports: ["127.0.0.1:5432:5432"]
        options: --health-cmd "pg_isready -h 127.0.0.1" --health-interval 2s --health-retries 30
    env:
      HARNESS_TEST_POSTGRES: postgres://postgres@127.0.0.1:5432/postgres
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install the toolchain that rust-toolchain.toml names
        run: rustup toolchain install
      - name: Install the programs that the classifiers are checked against
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap fd-find gawk git-lfs ripgrep tree zsh
          # Ubuntu's AppArmor would refuse bubblewrap its user namespace.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: cargo install --locked cargo-deny@0.19.0
      - run: cargo fetch --locked
      - run: cargo xtask ci --advisories
      - run: cargo xtask package
