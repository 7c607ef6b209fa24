#!/usr/bin/env bash
# Builds fuzz_<target> for each target into $OUT, with CPython beside them.
#   PYTHON     the interpreter to ship (default: python3)
#   KNOWN      the accepted findings (default: known-findings.txt in the checkout)
#   PROFILE    the cargo profile (default: release)
#   SANITIZER  address, as OSS-Fuzz sets it, builds them with AddressSanitizer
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
known=$(realpath "${KNOWN:-$checkout/known-findings.txt}")
cp "$known" "$OUT/known-findings.txt"
# A clone never has the private list, so no public build does.
private=${known%/*}/.stdfuzz-private/${known##*/}
rm -rf "$OUT/.stdfuzz-private"
[ ! -e "$private" ] || install -D -m 600 "$private" "$OUT/.stdfuzz-private/known-findings.txt"

# The code under test is CPython's, in other processes. Coverage of ours would only mislead libFuzzer.
cd "$checkout"
unset RUSTFLAGS CARGO_ENCODED_RUSTFLAGS CFLAGS CXXFLAGS CARGO_BUILD_TARGET
unset CUSTOM_LIBFUZZER_PATH CUSTOM_LIBFUZZER_STD_CXX
build() { cargo build --locked --profile "$profile" "$@"; }
top=${CARGO_TARGET_DIR:-target}
built=$top/${profile/#dev/debug}
if [ "${SANITIZER:-}" = address ]; then
  # For the mutators and the oracles. The workers are a program of their own, built without it.
  host=$(rustc --print host-tuple)
  build --package stdfuzz --bin stdfuzz
  RUSTC_BOOTSTRAP=1 RUSTFLAGS=-Zsanitizer=address build --target "$host" --package stdfuzz-libfuzzer --example fuzz
  program=$top/$host/${profile/#dev/debug}/examples/fuzz
else
  build --package stdfuzz --bin stdfuzz --package stdfuzz-libfuzzer --example fuzz
  program=$built/examples/fuzz
fi
cp "$built/stdfuzz" "$OUT/python/bin/"

seeds=$(mktemp -d)
trap 'rm -rf "$seeds"' EXIT
"$built/stdfuzz" targets --python "${PYTHON:-python3}" --export "$seeds" >/dev/null
for dictionary in "$seeds"/*.dict; do
  target=$(basename "$dictionary" .dict)
  fuzzer=$OUT/fuzz_$target
  rm -f "$fuzzer" "$fuzzer".{dict,options} "${fuzzer}_seed_corpus.zip"
  cp "$program" "$fuzzer"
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
