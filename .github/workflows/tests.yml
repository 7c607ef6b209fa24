# The slow tests too, which `.ci/run` alone leaves out.
name: tests

on:
  schedule:
    - cron: "43 0 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  all:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - name: Lint and test
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          sudo env "PATH=$PATH" "RUSTUP_HOME=$HOME/.rustup" .ci/run --all
