#!/usr/bin/env bash
# Builds fuzz_<target> for each target into $OUT, with CPython beside them.
#   PYTHON   the interpreter to ship (default: python3)
#   KNOWN    the accepted findings (default: known-findings.txt in the checkout)
#   PROFILE  the cargo profile (default: release)
set -euo pipefail

: "${OUT:?set OUT to the folder to build into}"
mkdir -p "$OUT"
OUT=$(realpath "$OUT")
# OSS-Fuzz copies this script out of the checkout, and runs it from there.
checkout=$(realpath "$(dirname "$0")/../..")
[ -d "$checkout/harness/libfuzzer" ] || checkout=${SRC:?this script is outside its checkout}/stdfuzz
profile=${PROFILE:-release}

rm -rf "$OUT/python"
"${PYTHON:-python3}" -I "$checkout/scripts/oss-fuzz/ship_python.py" "$OUT/python"
cp "${KNOWN:-$checkout/known-findings.txt}" "$OUT/known-findings.txt"

# The code under test is CPython's, in other processes. Sanitizers and coverage on ours would only
# mislead libFuzzer, and would replace the allocator that measures the references.
cd "$checkout"
unset RUSTFLAGS CARGO_ENCODED_RUSTFLAGS CFLAGS CXXFLAGS CARGO_BUILD_TARGET
unset CUSTOM_LIBFUZZER_PATH CUSTOM_LIBFUZZER_STD_CXX
cargo build --locked --profile "$profile" --package stdfuzz --bin stdfuzz \
  --package stdfuzz-libfuzzer --example fuzz
built=${CARGO_TARGET_DIR:-target}/${profile/#dev/debug}

seeds=$(mktemp -d)
trap 'rm -rf "$seeds"' EXIT
"$built/stdfuzz" targets --export "$seeds" >/dev/null
for dictionary in "$seeds"/*.dict; do
  target=$(basename "$dictionary" .dict)
  fuzzer=$OUT/fuzz_$target
  rm -f "$fuzzer" "$fuzzer".{dict,options} "${fuzzer}_seed_corpus.zip"
  cp "$built/examples/fuzz" "$fuzzer"
  if ! said=$("$fuzzer" -help=1 2>&1); then
    rm "$fuzzer"
    # Such as zstd before 3.14. Any other failure is a broken build.
    grep "target cannot be examined" <<<"$said" >&2 && continue
    echo "$said" >&2
    exit 1
  fi
  cp "$dictionary" "$fuzzer.dict"
  printf '[libfuzzer]\nmax_len = 524288\n' >"$fuzzer.options"
  "${PYTHON:-python3}" -I -m zipfile --create "${fuzzer}_seed_corpus.zip" "$seeds/$target"/*
done
