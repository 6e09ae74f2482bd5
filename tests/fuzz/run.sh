#!/usr/bin/env bash
# Builds the fuzz targets with ASan and UBSan, and runs each in turn.
#
#   tests/fuzz/run.sh [SECONDS [TARGET]...]     default: 600 seconds each of all targets
#
# It works in build/fuzz. The corpus grows there from one run to the next, and an input that fails
# is saved in build/fuzz/findings; give it to build/fuzz/fuzz-TARGET to see the failure again.
set -euo pipefail

seconds=${1:-600}
targets=("${@:2}")
[[ ${#targets[@]} -gt 0 ]] || targets=(log classic mlpd dump options symbols elf)
top=$(cd "$(dirname "$0")/../.." && pwd)
data=$top/tests/data
out=$top/build/fuzz

fail() {
  echo "$0: $1" >&2
  exit 2
}

[[ $seconds =~ ^[1-9][0-9]*$ ]] || fail "'$seconds' is not a number of seconds"
for target in "${targets[@]}"; do
  [[ $target =~ ^(log|classic|mlpd|dump|options|symbols|elf)$ ]] ||
    fail "'$target' is not log, classic, mlpd, dump, options, symbols or elf"
done
command -v clang++-19 >/dev/null || fail "clang++-19 is missing (Debian: clang-19, libclang-rt-19-dev)"

# Clang warns at each std::stable_sort, as libstdc++ 12 calls a function that it has deprecated.
flags=(-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -Wno-deprecated-declarations
  -fno-sanitize-recover=all '-fsanitize=fuzzer-no-link,address,undefined')

build() {
  mkdir -p "$out/findings"
  cd "$out"
  [[ -x $top/configure ]] || autoreconf -fi "$top"
  [[ -f Makefile ]] || "$top/configure" -q CXX=clang++-19 CXXFLAGS="${flags[*]}"
  make -s -j"$(nproc)" heap-buddy libprofiler.a
  local compile=(clang++-19 -std=c++20 -I"$top" "${flags[@]}") commands libraries
  mapfile -t commands < <(find analyzer -name '*.o' ! -name main.o)
  read -ra libraries < <(pkg-config --libs glib-2.0 fmt zlib libzstd)
  "${compile[@]}" -c "$top/tests/fuzz/harness.cpp"
  for target in "${targets[@]}"; do
    "${compile[@]}" -fsanitize=fuzzer -o "fuzz-$target" "$top/tests/fuzz/$target.cpp" harness.o \
      "${commands[@]}" libprofiler.a libheapbuddy.a libheapbuddy-format.a "${libraries[@]}"
  done
}

# Every example of every command's help, and some settings and quantities, one to a file.
seed_options() {
  local command
  {
    for command in $("$out/heap-buddy" --help | grep -oP '^  \K[a-z]+(?=  )'); do
      "$out/heap-buddy" "$command" --help | grep -oP '^  heap-buddy \K.*'
    done
    printf '%s\n' 512k 1.5s 10% 'a,%p-%t.log,depth=9,sample=1M,trace=alloc+free,dump-every=2s'
  } | awk -v corpus="$1" '{ printf "%s", $0 > (corpus "/seed" NR) }'
  cp "$data/version7.log" out.log
  cp "$data/version7.log" outfile
  cp "$data"/*.heap .
}

seed() {
  case $1 in
    log)
      cp "$data"/*.log "$2"
      gzip -c "$data/version7.log" >"$2/version7.log.gz"
      zstd -qc "$data/version7.log" >"$2/version7.log.zst"
      ;;
    classic) cp "$data"/classic/* "$2" ;;
    mlpd) cp "$data"/mlpd-seeds/* "$2" ;;
    dump) cp "$data"/*.heap "$2" ;;
    symbols)
      mcs -debug -out:App.exe "$data/App.cs" >/dev/null
      # The target asks for the build whose GUID is all zeros.
      dd if=/dev/zero of=App.exe.mdb bs=16 seek=1 count=1 conv=notrunc status=none
      cp App.exe.mdb "$2"
      ;;
    elf) echo 'int puts(const char*); void f(void) { puts(""); }' | cc -shared -fPIC -x c - -o "$2/seed.so" ;;
    options) seed_options "$2" ;;
  esac
}

build
for target in "${targets[@]}"; do
  corpus=$out/corpus/$target
  mkdir -p "$corpus" "$out/work/$target"
  cd "$out/work/$target"
  seed "$target" "$corpus"
  echo "Fuzzing $target for $seconds s"
  # GLib's own allocator would hide its blocks from ASan.
  if ! G_SLICE=always-malloc UBSAN_OPTIONS=print_stacktrace=1 "$out/fuzz-$target" "$corpus" \
    -max_total_time="$seconds" -max_len=32768 -timeout=20 -malloc_limit_mb=256 -close_fd_mask=3 \
    -artifact_prefix="$out/findings/$target-" >"$out/$target.txt" 2>&1; then
    tail -n 60 "$out/$target.txt"
    exit 1
  fi
  tail -n 1 "$out/$target.txt"
done
