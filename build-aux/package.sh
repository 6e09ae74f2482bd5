#!/usr/bin/env bash
# Builds heap-buddy in each given way, and tests it installed: package.sh WAY...
#
#   deb       build/package/heap-buddy_*.deb, from the working tree; the default
#   portable  build/package/heap-buddy-VERSION-linux-x86_64.tar.gz, from the working tree
#   tarball   build/package/heap-buddy-VERSION.tar.gz, from the working tree
#   clone     the last commit
set -euo pipefail
cd "$(dirname "$0")/.."
top=$PWD
out=$top/build/package
tree=$out/source
jobs=$(nproc)
# shellcheck source=build-aux/packages.sh
source build-aux/packages.sh

fail() {
  echo "$0: $*" >&2
  exit "${status:-1}"
}

# Lists the project's files. An unpacked tarball has no repository to ask.
source_files() {
  if [[ -e .git ]]; then
    git ls-files --cached --others --exclude-standard | grep -vxFf <(git ls-files --deleted)
  else
    find . \( -path ./build -o -name node_modules -o -name __pycache__ \) -prune -o -type f -printf '%P\n'
  fi
}

copy_source() {
  rm -rf "$tree"
  mkdir -p "$tree"
  source_files | tar -c -T - | tar -x -C "$tree"
}

# test_installed FOLDER INSTALL-COMMAND REMOVE-COMMAND
test_installed() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" unshare --mount true ||
    fail "what was built in $out is untested, as this machine allows no mount namespace"
  "${as_root[@]}" "$top/tests/install/installed.sh" "$@"
}

# In $tree, as the manual says.
make_and_test() {
  (cd "$tree" && ./configure -q && make -s -j"$jobs")
  test_installed "$tree" 'make -s install' 'make -s uninstall'
}

deb() {
  install debhelper lintian
  copy_source
  local version
  version=$(dpkg-parsechangelog -S Version)
  grep -qF "AC_INIT([heap-buddy], [$version])" configure.ac ||
    fail "debian/changelog has version $version, and configure.ac another"
  rm -f "$out"/*.{deb,changes,buildinfo}
  (cd "$tree" && DEB_BUILD_OPTIONS="terse ${DEB_BUILD_OPTIONS-}" dpkg-buildpackage -b -us -uc -J"$jobs")
  say lintian
  lintian --allow-root --fail-on error,warning "$out"/*.changes
  test_installed "$out" 'dpkg -i heap-buddy_*.deb' 'dpkg --purge heap-buddy'
  ls "$out"/heap-buddy_*.deb
}

portable() {
  install bubblewrap procps
  local file
  file=$out/heap-buddy-$(sed -n 's/^AC_INIT(.*\[\(.*\)\])$/\1/p' configure.ac)-linux-x86_64.tar.gz
  mkdir -p "$out"
  build-aux/portable.sh "$file"
  tests/install/portable.sh "$file"
  ls "$file"
}

# The tarball comes with the man page, which takes a build of the analyzer.
tarball() {
  copy_source
  (cd "$tree" && autoreconf -fi 2>/dev/null && ./configure -q && make -s -j"$jobs" dist)
  local archive
  archive=$out/$(basename "$tree"/*.tar.gz)
  mv "$tree"/*.tar.gz "$archive"
  rm -rf "$tree"
  mkdir "$tree"
  tar -xf "$archive" -C "$tree" --strip-components=1
  local file lacking=
  while read -r file; do
    [[ -e $tree/$file || $file == *.gitignore ]] || lacking+=" $file"
  done < <(source_files)
  [[ -z $lacking ]] || fail "no local.am lists these, so the tarball lacks them:$lacking"
  make_and_test
  ls "$archive"
}

clone() {
  install git
  rm -rf "$tree"
  git clone -q "$top" "$tree"
  (cd "$tree" && autoreconf -fi 2>/dev/null)
  make_and_test
}

(($#)) || set -- deb
for way; do
  [[ $way =~ ^(deb|portable|tarball|clone)$ ]] || status=2 fail "'$way' is not deb, portable, tarball or clone"
done
install man-db bash-completion
for way; do
  say "Building and testing: $way"
  "$way"
done
