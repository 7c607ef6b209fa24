# Needs the variable AGE_RECIPIENT and the secrets AGE_IDENTITY and PRIVATE_KNOWN: see docs/ci.md.
name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  actions: read
  contents: read

# Two at once would each store a state without the other's findings.
concurrency: nightly

jobs:
  fuzz:
    runs-on: ubuntu-24.04
    timeout-minutes: 330
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.x"
          check-latest: true
      - name: Install
        run: |
          sudo apt-get update
          sudo apt-get install --yes age libarchive-tools
          # For the namespace jail, which is the fastest.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          rustup update stable
          cargo install --locked --path harness
      - name: Restore the corpus and findings
        uses: actions/cache/restore@v5
        with:
          path: state.tar.gz.age
          key: stdfuzz-state-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: stdfuzz-state-
      - name: Without a cache, take the latest artifact
        if: hashFiles('state.tar.gz.age') == ''
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          # A fork's pull request can run a workflow of this name, on a branch of this name.
          own='.[] | select(.event == "schedule" or .event == "workflow_dispatch") | .databaseId'
          runs=$(gh run list --workflow nightly.yml --branch "$GITHUB_REF_NAME" --status completed \
            --limit 100 --json databaseId,event --jq "$own")
          for run in $runs; do
            if gh run download "$run" --name state; then break; fi
          done
      - name: Replay, fuzz and prune
        env:
          AGE_RECIPIENT: ${{ vars.AGE_RECIPIENT }}
          AGE_IDENTITY: ${{ secrets.AGE_IDENTITY }}
          PRIVATE_KNOWN: ${{ secrets.PRIVATE_KNOWN }}
        run: exec scripts/nightly state.tar.gz.age known-findings.txt all --time 4h --max-disk 1G
      - name: Store them for the next night
        if: always() && hashFiles('state.tar.gz.age') != ''
        uses: actions/cache/save@v5
        with:
          path: state.tar.gz.age
          key: stdfuzz-state-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Store them for the owner
        if: always() && hashFiles('state.tar.gz.age') != ''
        uses: actions/upload-artifact@v6
        with:
          name: state
          path: state.tar.gz.age
          retention-days: 30
          overwrite: true

  # GitHub turns a schedule off after 60 days without activity. Enabling it again counts as some.
  keep-scheduled:
    runs-on: ubuntu-24.04
    permissions:
      actions: write
    steps:
      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh api --method PUT "repos/$GITHUB_REPOSITORY/actions/workflows/nightly.yml/enable"
