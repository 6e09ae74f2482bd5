#!/usr/bin/env bash
# Installs heap-buddy, uses it with the checkout hidden and no variable set, and removes it.
#
#   installed.sh FOLDER INSTALL REMOVE
#
# The two commands run in FOLDER. What they change in /usr, /etc and /var goes to an overlay that
# only this script sees, in a mount namespace of its own. That takes root.
set -euo pipefail
[[ $1 == --in-namespace ]] || exec unshare --mount "$0" --in-namespace "$@"
top=$(cd "$(dirname "$0")/../.." && pwd)
folder=$2 install=$3 remove=$4

fail() {
  echo "$0: $*" >&2
  exit 1
}

scratch=$(mktemp -d -p /tmp)
shop=
trap '[[ -z $shop ]] || kill $shop; cd / && umount -l "$scratch" && rmdir "$scratch"' EXIT
mount -t tmpfs tmpfs "$scratch"
mkdir "$scratch/run"
cp "$top/examples/Shop.cs" "$scratch/run"
for part in usr etc var; do
  mkdir -p "$scratch"/{changes,work}/$part
  mount -t overlay overlay "/$part" \
    -o "lowerdir=/$part,upperdir=$scratch/changes/$part,workdir=$scratch/work/$part"
done

# A heap-buddy that the machine already has would answer in place of this one.
! dpkg -s heap-buddy &>/dev/null || dpkg --purge heap-buddy
rm -rf /usr/local/{bin,lib}/*heap-buddy*
ldconfig

# The overlay also keeps the shared folders that were written to, which do not count.
changes() {
  find "$scratch"/changes/{usr,etc} \( ! -type d -o -name '*heap-buddy*' \) -printf '%y %p\n' | sort
}
before=$(changes)

(cd "$folder" && sh -c "$install")

mount -t tmpfs tmpfs "$top"
cd "$scratch/run"
mcs -debug Shop.cs

plain=(env -i PATH=/usr/local/bin:/usr/bin:/bin)

# expect TEXT COMMAND...: it must succeed, and print the text.
expect() {
  local output
  output=$("${plain[@]}" "${@:2}" 2>&1) || fail "${*:2} failed: $output"
  [[ $output == *"$1"* ]] || fail "${*:2} did not print '$1': $output"
  echo "ok  ${*:2}"
}

expect "'mono --profile=heap-buddy' works" heap-buddy doctor
expect 'Served 3000' heap-buddy run -o run.log -- mono Shop.exe
expect Bus.Tick heap-buddy leaks run.log
expect 'recording to' mono --profile=heap-buddy:module.log Shop.exe 100
expect Receipt heap-buddy types module.log --match Receipt
expect 'recording to' heap-buddy run -o preload.log --preload=on -- \
  env -u LD_LIBRARY_PATH -u MONO_ENV_OPTIONS mono Shop.exe 100
cat >Frugal.cs <<'END'
class Frugal {
  public static object kept;
  static void Main() { System.Console.Write(HeapBuddy.Heap.Measure(() => kept = 1)); }
}
END
"${plain[@]}" mcs -pkg:heap-buddy Frugal.cs
library=$("${plain[@]}" pkg-config --variable=Libraries heap-buddy)
cp "$library" "${library%.dll}.xml" .
expect '1 object' heap-buddy run -o frugal.log -- mono Frugal.exe
expect heap-buddy.1 man -w heap-buddy
expect _heap_buddy bash -c 'source /usr/share/bash-completion/bash_completion &&
  { _completion_loader heap-buddy; complete -p heap-buddy; }'

"${plain[@]}" mono Shop.exe 60000 &
shop=$!
# The shop sleeps after each visitor.
while (($(awk '/^voluntary_ctxt/ { print $2 }' /proc/$shop/status) < 500)); do sleep 0.2; done
expect attached.heap heap-buddy attach $shop -o attached.heap
kill $shop
shop=
expect Bus.Tick heap-buddy why Receipt attached.heap

umount "$top"
(cd "$folder" && sh -c "$remove")
diff <(echo "$before") <(changes) || fail "removing it left these changes"
echo "ok  $remove"
