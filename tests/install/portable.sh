#!/usr/bin/env bash
# Uses the portable tarball without privileges, on each old glibc and on this machine's.
#
#   portable.sh TARBALL
#
# An old machine is a bubblewrap container that holds only conda-forge's copy of that glibc, its
# Mono 6.12, and the unpacked tarball.
set -euo pipefail
top=$(cd "$(dirname "$0")/../.." && pwd)
work=$top/build/portable
# shellcheck source=build-aux/packages.sh
source "$top/build-aux/packages.sh"

# The containers share one user namespace, so that a command in one can attach to another.
if [[ $1 != --in-namespace ]]; then
  conda_create "$work/mono" mono=6.12
  for glibc in 2.17 2.28; do conda_create "$work/glibc-$glibc" "sysroot_linux-64=$glibc"; done
  exec unshare --map-root-user "$0" --in-namespace "$@"
fi
tarball=$2

fail() {
  echo "$0: $*" >&2
  exit 1
}

scratch=$(mktemp -d -p /tmp)
home="$scratch/my tools"
shop=
trap '[[ -z $shop ]] || kill -9 $shop; rm -rf "$scratch"' EXIT
mkdir "$home"
tar -xf "$tarball" -C "$home" --strip-components=1
for file in HeapBuddy.{dll,xml} heap-buddy-agent.exe; do
  [[ -s $home/lib/heap-buddy/$file ]] || fail "the tarball lacks $file"
done
cat >"$scratch/Frugal.cs" <<'END'
class Frugal {
  public static object kept;
  static void Main() { System.Console.Write(HeapBuddy.Heap.Measure(() => kept = 1)); }
}
END
# mcs splits what pkg-config prints at each space.
ln -s "$home" "$scratch/tools"
PKG_CONFIG_PATH=$scratch/tools/share/pkgconfig mcs -pkg:heap-buddy "$scratch/Frugal.cs"
cp "$home/lib/heap-buddy/HeapBuddy.dll" "$scratch"
mcs -debug -out:"$scratch/Shop.exe" "$top/examples/Shop.cs"
# The hooks for malloc, threads and descriptors depend most on the C library.
cases=(NativeBuffers:Encode Watchers:Watch RawDescriptors:Probe)
for case in "${cases[@]%:*}"; do
  mcs -debug -unsafe -out:"$scratch/$case.exe" "$top"/tests/cases/{"$case",Case}.cs
done
echo 'root:x:0:0::/:/bin/false' >"$scratch/passwd"

# expect TEXT COMMAND...: on the machine, it must succeed, and print the text.
expect() {
  local output
  output=$("${machine[@]}" "${@:2}" 2>&1) || fail "${*:2} failed: $output"
  [[ $output == *"$1"* ]] || fail "${*:2} did not print '$1': $output"
  echo "ok  ${*:2}"
}

# open_shop VISITORS COMMAND...: returns when it has served that many, and sleeps after each.
open_shop() {
  "${machine[@]}" "${@:2}" "$scratch/Shop.exe" 60000 >shop.txt 2>&1 &
  local launcher=$! sleeps=0
  while ((sleeps < $1)); do
    sleep 0.2
    kill -0 $launcher || fail "${*:2} ended: $(<shop.txt)"
    shop=$(pgrep -P $launcher -x 'mono(-sgen)?') || continue
    sleeps=$(awk '/^voluntary_ctxt/ { print $2 }' "/proc/$shop/status")
  done
}

# close_shop SIGNAL
close_shop() {
  kill "-$1" "$shop" || fail "the shop has ended: $(<shop.txt)"
  shop=
  wait
}

# test_on NAME MONO-PREFIX BUBBLEWRAP-OPTION...
test_on() {
  say "The portable tarball on $1"
  mkdir -p "$scratch/$1/tmp"
  cd "$scratch/$1"
  machine=(bwrap --cap-drop ALL --clearenv --dev /dev --bind /proc /proc --bind "$PWD/tmp" /tmp
    "${@:3}" --ro-bind "$scratch" "$scratch" --bind "$PWD" "$PWD"
    --ro-bind "$scratch/passwd" /etc/passwd --setenv PATH "$home/bin:$2/bin")

  expect "'mono --profile=heap-buddy' works" --setenv LD_LIBRARY_PATH "$home/lib/heap-buddy" \
    heap-buddy doctor
  expect 'Served 3000' heap-buddy run -o run.log -- mono ../Shop.exe
  expect Bus.Tick heap-buddy leaks run.log
  expect Shop.cs: heap-buddy backtraces run.log --match Receipt
  expect '' heap-buddy html run.log -o report.html
  expect '1 object' heap-buddy run -o frugal.log -- mono ../Frugal.exe
  expect 'recording to' --setenv LD_LIBRARY_PATH "$home/lib/heap-buddy" \
    --setenv LD_PRELOAD libheap-buddy-preload.so --setenv MONO_PROFILE heap-buddy:preload.log \
    mono ../Shop.exe 10
  for case in "${cases[@]}"; do
    expect '' heap-buddy run -o "${case%:*}.log" -- mono "../${case%:*}.exe"
    expect "${case#*:}" heap-buddy leaks "${case%:*}.log"
    expect 'Leak: 1 cause' heap-buddy leaks "${case%:*}.log"
  done
  [[ $("${machine[@]}" heap-buddy leaks Watchers.log --full) != *'native mapping'* ]] ||
    fail "the threads' stacks count as a library's mappings too"

  open_shop 4000 heap-buddy run -o killed.log -- mono
  close_shop KILL
  expect 'was killed' heap-buddy summary killed.log
  expect Bus.Tick heap-buddy leaks killed.log
  open_shop 200 heap-buddy run -o ended.log -- mono
  close_shop TERM
  expect SIGTERM heap-buddy summary ended.log

  open_shop 500 mono
  expect "heap-buddy attach $shop" heap-buddy doctor "$shop"
  expect first.heap heap-buddy attach "$shop" -o first.heap
  expect Bus.Tick heap-buddy why Receipt first.heap
  close_shop KILL
  # From outside the container, with this machine's glibc.
  open_shop 500 mono
  machine=()
  expect second.heap "$home/bin/heap-buddy" attach "$shop" -o second.heap
  expect Bus.Tick "$home/bin/heap-buddy" why Receipt second.heap
  close_shop KILL
}

for glibc in 2.17 2.28; do
  libraries=$work/glibc-$glibc/x86_64-conda-linux-gnu/sysroot/lib64
  [[ $(readlink "$libraries/libc.so.6") == "libc-$glibc.so" ]] || fail "$libraries is not glibc $glibc"
  test_on "glibc-$glibc" "$work/mono" --ro-bind "$libraries" /lib64 --ro-bind "$work/mono"{,}
done
test_on this-machine /usr --ro-bind /usr{,} --ro-bind /lib{,} --ro-bind /lib64{,} --ro-bind /etc{,}
