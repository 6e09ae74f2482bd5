#!/usr/bin/env bash
# Builds Godot's headless export template with C#, from Debian's source package: build.sh FOLDER
#
# It leaves FOLDER/godot_server and FOLDER/GodotSharp.dll, and does nothing if those exist.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
cd "$1"
out=$PWD
[[ ! -f godot_server || ! -f GodotSharp.dll ]] || exit 0

# Debian lists no sources by default. This asks the machine's own mirror, and changes no setting.
fetch_source() {
  rm -rf apt
  mkdir -p apt/{lists,cache/archives}/partial
  # shellcheck disable=SC2016 # apt fills these in
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
    'Origin: Debian' 'Identifier: Packages' | sort -u >apt/sources.list
  local apt=(apt-get -qq -o Dir::Etc::SourceList="$out/apt/sources.list" -o Dir::Etc::SourceParts=-
    -o Dir::State::Lists="$out/apt/lists" -o Dir::Cache="$out/apt/cache"
    -o APT::Sandbox::User="$(id -un)")
  (cd apt && "${apt[@]}" update && "${apt[@]}" source godot)
  [[ -d apt/godot-3.2.3-stable ]] || {
    echo "$0: this Debian's godot is not 3.2.3, as Debian 12's is" >&2
    exit 1
  }
  mv apt/godot-3.2.3-stable source
  rm -rf apt
}

# Mono is linked in, as in Godot's own builds. What a 2D server does not use is left out.
build_engine() {
  local module options=(platform=server tools=no target=release_debug CCFLAGS=-O1 debug_symbols=no
    warnings=no progress=no disable_3d=yes disable_advanced_gui=yes gdscript=no minizip=no
    builtin_zlib=no builtin_certs=no module_mono_enabled=yes mono_static=yes)
  for module in modules/*/; do
    [[ $module == modules/mono/ ]] || options+=("module_$(basename "$module")_enabled=no")
  done
  scons -s -j"$(nproc)" "${options[@]}"
}

[[ -d source ]] || fetch_source
cd source
engine=bin/godot_server.x11.opt.debug.64.mono
glue=$PWD/modules/mono/glue
# These files name the fonts of FreeType even when that is left out.
sed -i '/dynamic_\?font/Id' scene/register_scene_types.cpp scene/main/scene_tree.cpp
echo '#define CS_GLUE_VERSION 1' >"$glue/cs_glue_version.gen.h"
cp "$here/bindings_bootstrap.cc" "$glue/mono_glue.gen.cpp"
build_engine
# The engine starts only with a project.
mkdir -p empty
echo config_version=4 >empty/project.godot
XDG_DATA_HOME=$out/home "$engine" --path empty --generate-mono-glue "$glue" >generator.txt
build_engine

mcs -target:library -optimize -langversion:7.2 -define:GODOT -warn:0 -out:"$out/GodotSharp.dll" \
  -recurse:"$glue/GodotSharp/GodotSharp/*.cs"
cp "$engine" "$out/godot_server"
