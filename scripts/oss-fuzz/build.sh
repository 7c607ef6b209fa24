#!/usr/bin/env bash
# usage: build.sh [TARGET...]
# Builds a fuzzer for each target into $OUT, with CPython beside them. A TARGET is a built-in one, a
# group or a .py file of your own (default: all).
#   PYTHON     the interpreter to ship (default: python3); with a file, its packages too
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

# Its last link is not followed, since a virtual environment is known by it.
python=$(realpath --no-symlinks "$(command -v "${PYTHON:-python3}")")
targets=()
for target in "${@:-all}"; do
  [[ $target != *.py ]] || target=$(realpath --canonicalize-existing --no-symlinks "$target")
  targets+=("$target")
done

ship() { "$python" -I "$checkout/scripts/oss-fuzz/ship_python.py" "$OUT/python" "$@"; }
rm -rf "$OUT/python"
ship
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

# For the fuzzer, and the folder of its seeds.
add() {
  local fuzzer=$OUT/$1 said
  rm -f "$fuzzer" "$fuzzer".{dict,options} "${fuzzer}_seed_corpus.zip"
  cp "$program" "$fuzzer"
  if ! said=$("$fuzzer" -help=1 2>&1); then
    rm "$fuzzer"
    # Such as zstd before 3.14. Any other failure is a broken build.
    grep "target cannot be examined" <<<"$said" >&2 && return
    echo "$said" >&2
    exit 1
  fi
  cp "$2.dict" "$fuzzer.dict"
  printf '[libfuzzer]\nmax_len = 524288\n' >"$fuzzer.options"
  "$python" -I -m zipfile --create "${fuzzer}_seed_corpus.zip" "$2"/*
}

seeds=$(mktemp -d)
trap 'rm -rf "$seeds"' EXIT
for target in "${targets[@]}"; do
  rm -rf "${seeds:?}"/*
  "$built/stdfuzz" targets "$target" --python "$python" --export "$seeds" >/dev/null
  for dictionary in "$seeds"/*.dict; do
    name=$(basename "$dictionary" .dict)
    if [[ $target == *.py ]]; then
      ship "$target" "$name"
      add "$name" "$seeds/$name"
    else
      add "fuzz_$name" "$seeds/$name"
    fi
  done
done
