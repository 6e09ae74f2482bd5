#!/usr/bin/env bash
# `./dev arm64 [GTEST_FILTER]`: cross-builds in build/arm64, and runs this machine's end-to-end tests
# with a `mono` that is Debian's arm64 one under emulation. A filter builds only what those need.
set -euo pipefail
cd "$(dirname "$0")/../.."
top=$PWD
folder=$top/build/arm64
root=$folder/root
# shellcheck source=build-aux/packages.sh
source build-aux/packages.sh
# shellcheck source=tests/arm64/root.sh
source tests/arm64/root.sh

# This processor signs return addresses, as newer distributions build their libraries to do.
emulator=(qemu-aarch64-static -cpu 'max,sve=off,pauth-impdef=on' -L "$root")
flags='-O2 -mbranch-protection=standard'

# Those that measure RSS are left out, as it includes the emulator's.
tests=('Runtimes/ExactCounts.*' 'Backtraces.*' 'Unwinders/AwkwardFrames.*' 'Why.*' 'Retained.*'
  'Inspect.*' 'Waste.*' 'Accounting.Ages*' 'Accounting.Sampled*' 'Native.Counts*' 'Native.Follows*'
  'Native.Leaves*' 'Native.WhatOnly*')
large_page_tests=('Runtimes/ExactCounts.*/Default' 'Runtimes/ExactCounts.*/MarkSweep' 'Why.Names*'
  'Backtraces.*AwkwardFrames' 'Waste.IsRight*')
# These would run a Mono of this machine's. Debian has no mono-boehm for arm64.
not_emulated='*/Embedded*:*/Extra*:*Boehm*'

cross_make() { make -s -C "$folder" -j"$(nproc)" "$@"; }

cross_build() {
  say 'Cross-building in build/arm64'
  if [[ ! -f $folder/Makefile ]]; then
    (cd "$folder" && ../../configure -q --enable-werror --host=aarch64-linux-gnu \
      --build="$(g++ -dumpmachine)" CXX="aarch64-linux-gnu-g++ --sysroot=$root" CXXFLAGS="$flags" \
      PKG_CONFIG=pkg-config PKG_CONFIG_SYSROOT_DIR="$root" \
      PKG_CONFIG_LIBDIR="$root/usr/lib/aarch64-linux-gnu/pkgconfig:$root/usr/lib/pkgconfig:$root/usr/share/pkgconfig")
  fi
  cross_make "$@"
  # Mono and libc keep frame pointers, so the tests' own code stands for libraries that do not.
  cross_make CXXFLAGS="$flags -fomit-frame-pointer" libplanted.so processor-tests
}

# wrap_mono EMULATOR_OPTION...: writes build/arm64/bin/mono. Outside a bin folder Mono looks for its
# class libraries in /usr/lib, where the emulator finds the root's, or else this machine's.
wrap_mono() {
  mkdir -p "$folder/bin"
  ln -f "$root/usr/bin/mono-sgen" "$folder"
  printf '#!/usr/bin/env bash\nexec %s"$@"\n' \
    "$(printf '%q ' "${emulator[@]}" "$@" -E LD_LIBRARY_PATH="$folder" "$folder/mono-sgen")" \
    >"$folder/bin/mono"
  chmod +x "$folder/bin/mono"
}

# With this, the tests meet precompiled code as well as the JIT's, as they do on x86-64.
precompile_corlib() {
  local corlib=$root/usr/lib/mono/4.5/mscorlib.dll
  [[ -f $corlib.so ]] && return
  say 'Precompiling mscorlib'
  # Mono compiles only the copy that it has loaded, and by that same path.
  MONO_PATH=${corlib%/*} "$folder/bin/mono" --aot=tool-prefix=aarch64-linux-gnu- "$corlib" >/dev/null
}

# end_to_end FILTER...: a filter that selects nothing is an error.
end_to_end() {
  local filter IFS=:
  for filter; do
    [[ $(build/end-to-end-tests --gtest_list_tests --gtest_filter="$filter-$not_emulated") ]] ||
      { echo "$0: no test matches $filter" >&2 && exit 2; }
  done
  PATH=$folder/bin:$PATH build/end-to-end-tests --gtest_print_time=0 \
    --gtest_filter="$*-$not_emulated"
}

# The emulator tells the program of such pages, while the kernel's stay as they are.
with_large_pages() {
  local bytes
  for bytes in 16384 65536; do
    say "End-to-end tests, with pages of $bytes bytes"
    # With a stack of whole pages, the emulator hides it from glibc, and Mono cannot start.
    wrap_mono -p "$bytes" -s $((8 * 1024 * 1024 - 4096))
    end_to_end "${large_page_tests[@]}"
  done
  wrap_mono
}

compare_analyzers() {
  say 'The analyzer on arm64, against the one on this machine'
  local command
  rm -rf "$folder/shop" && mkdir "$folder/shop" && cd "$folder/shop"
  "$folder/bin/mono" --profile=heap-buddy:shop.log,native=on,dump=exit,quiet=on \
    "$top/build/examples/Shop.exe"
  for command in summary types backtraces leaks retained waste; do
    "$top/build/heap-buddy" "$command" shop.log >"$command.expected"
    "${emulator[@]}" "$folder/heap-buddy" "$command" shop.log | diff "$command.expected" -
  done
  grep Bus.Tick leaks.expected
}

install g++-aarch64-linux-gnu qemu-user-static
make_root "$root"
wrap_mono
precompile_corlib
if (($#)); then
  cross_build libmono-profiler-heap-buddy.so
  end_to_end "$@"
else
  cross_build all
  say 'Unit tests on arm64'
  "${emulator[@]}" "$folder/processor-tests" --gtest_brief=1 --gtest_print_time=0
  say 'End-to-end tests, with the module on arm64'
  end_to_end "${tests[@]}"
  with_large_pages
  compare_analyzers
fi
