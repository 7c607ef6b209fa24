name: stdfuzz diff
description: Shows each behaviour of CPython's standard library that a pull request changes.
inputs:
  python:
    description: A CPython of the checkout's minor version. By default, the checkout's own build.
    default: python3
  base:
    description: The commit to compare with. It must have been fetched.
    default: HEAD^
  time:
    description: How long to search.
    default: 60s
  meant:
    description: A text with the ids of the changes that are meant.
    default: ${{ github.event.pull_request.body }}
  fail-on-unreached:
    description: Whether a changed line that no input reached fails the job.
    default: "false"
runs:
  using: composite
  steps:
    - name: Build stdfuzz
      shell: bash
      run: |
        rustup toolchain install 1.95 --profile minimal
        cargo +1.95 install --locked --path "$GITHUB_ACTION_PATH/harness" --root "$RUNNER_TEMP/stdfuzz"
        echo "$RUNNER_TEMP/stdfuzz/bin" >> "$GITHUB_PATH"
    - name: Compare
      shell: bash
      # Through the environment, so that a description stays text.
      env:
        PYTHON: ${{ inputs.python }}
        BASE: ${{ inputs.base }}
        TIME: ${{ inputs.time }}
        MEANT: ${{ inputs.meant }}
        FAIL_ON_UNREACHED: ${{ inputs.fail-on-unreached }}
      run: '"$GITHUB_ACTION_PATH/scripts/pull-request"'
