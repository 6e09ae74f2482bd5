#!/usr/bin/env bash
# Builds the tarball that needs only glibc 2.17, from the working tree: portable.sh TARBALL
#
# The compiler, the old glibc and the libraries come from conda-forge, into build/portable.
set -euo pipefail
tarball=$(realpath -m "$1")
cd "$(dirname "$0")/.."
top=$PWD
# shellcheck source=build-aux/packages.sh
source build-aux/packages.sh

oldest_glibc=2.17
work=$top/build/portable
tools=$work/tools
stage=$work/$(basename "$tarball" .tar.gz)
# Apart from the module's folder, which `run` puts on the library path of the user's program.
bundle=lib/heap-buddy/analyzer
glibc_libraries='^(ld-linux.*|lib(c|m|dl|pthread|rt)\.so\.[0-9]+)$'

fail() {
  echo "$0: $*" >&2
  exit 1
}

compile() {
  # These of the machine's headers do not depend on its glibc.
  mkdir -p "$work"/{include,objects}
  ln -sf /usr/include/{protozero,linux,asm-generic,x86_64-linux-gnu/asm} "$work/include"
  [[ -x configure && -f Makefile.in ]] || autoreconf -fi
  cd "$work/objects"
  local prefix=$tools/bin/x86_64-conda-linux-gnu-
  local flags=(-O2 -fstack-protector-strong -isystem ../include -isystem "$tools/include")
  cat "$top"/build-aux/{precompiled,old_glibc}.h | grep -v '^#pragma once' >first.h
  "${prefix}g++" -std=c++20 -pthread -fPIC "${flags[@]}" -x c++-header first.h
  # The module may bring no library along, so zlib goes into it.
  [[ -f Makefile ]] || "$top/configure" -q CXX="${prefix}g++" AR="${prefix}ar" \
    RANLIB="${prefix}ranlib" CXXFLAGS="${flags[*]} -include ./first.h" \
    LDFLAGS=-Wl,-z,relro,--as-needed LIBS='-ldl -lrt' PKG_CONFIG_PATH="$tools/lib/pkgconfig" \
    ZLIB_LIBS="$tools/lib/libz.a"
  rm -rf "$stage"
  make -s -k -j"$(nproc)"
  make -s install prefix=/. DESTDIR="$stage" >/dev/null
}

# bundle_libraries FILE: copies what it links, other than glibc, and what those link.
bundle_libraries() {
  local name
  for name in $("$tools/bin/patchelf" --print-needed "$1"); do
    [[ ! $name =~ $glibc_libraries && ! -f $bundle/$name ]] || continue
    cp "$tools/lib/$name" "$bundle"
    copy_licence "$name"
    bundle_libraries "$bundle/$name"
  done
}

# copy_licence LIBRARY: that of the package which it came from.
copy_licence() {
  local record package folder
  record=$(grep -l "\"lib/$1\"" "$tools"/conda-meta/*.json)
  package=$(grep extracted_package_dir "$record" | cut -d '"' -f 4)
  folder=share/doc/heap-buddy/licenses/${package##*/}
  mkdir -p "$folder"
  find -L "$package" -type f \( -path '*/licenses/*' -o -name 'LICENCE*' \) -exec cp -t "$folder" {} +
}

assemble() {
  cd "$stage"
  mkdir -p "$bundle" share/doc/heap-buddy/docs
  cp "$top"/{README.md,NEWS,LICENSE} share/doc/heap-buddy
  cp "$top"/docs/*.{md,png} share/doc/heap-buddy/docs
  cp -r "$top/examples" share/doc/heap-buddy
  bundle_libraries bin/heap-buddy
  copy_licence libz.so.1
  strip --strip-unneeded bin/heap-buddy "${loaded_by_mono[@]}" "$bundle"/*
  # Unlike a RUNPATH, an RPATH comes before the user's LD_LIBRARY_PATH.
  "$tools/bin/patchelf" --force-rpath --set-rpath "\$ORIGIN/../$bundle" bin/heap-buddy
  "$tools/bin/patchelf" --remove-rpath "${loaded_by_mono[@]}"
}

check_needs() {
  local file newer others
  for file in bin/heap-buddy "${loaded_by_mono[@]}" "$bundle"/*; do
    newer=$(objdump -T "$file" | grep -oP '\(?\KGLIBC_[^ )]+\)? +\S+' | tr -d ')' |
      cat - <(echo "GLIBC_$oldest_glibc ~") | sort -k1,1V -s | sed '1,/ ~$/d')
    [[ -z $newer ]] || fail "$file needs more than glibc $oldest_glibc:"$'\n'"$newer"
  done
  for file in "${loaded_by_mono[@]}"; do
    others=$("$tools/bin/patchelf" --print-needed "$file" | grep -Ev "$glibc_libraries" || true)
    [[ -z $others ]] || fail "$file needs a library other than glibc: $others"
    # A library links even if it calls a function that this glibc lacks.
    others=$(objdump -T "$file" | grep -F '*UND*' | grep -Ev 'GLIBC_|^\S+ +w ' || true)
    [[ -z $others ]] || fail "$file needs symbols that glibc $oldest_glibc lacks:"$'\n'"$others"
  done
}

[[ $(uname -m) == x86_64 ]] || fail 'the portable tarball is built on x86-64 only'
loaded_by_mono=(lib/libmono-profiler-heap-buddy.so lib/heap-buddy/libheap-buddy-preload.so)
conda_create "$tools" gxx_linux-64=12 "sysroot_linux-64=$oldest_glibc" glib fmt=9 zlib zstd patchelf
compile
assemble
check_needs
tar -czf "$tarball" --owner=0 --group=0 --sort=name -C "$work" "${stage##*/}"
