# shellcheck shell=bash
# Installs packages for ./dev and the scripts that it runs.

build_packages=(g++ make autoconf automake pkg-config mono-devel libmono-2.0-dev libglib2.0-dev
  libfmt-dev zlib1g-dev libzstd-dev libprotozero-dev libgtest-dev nlohmann-json3-dev python3)

say() { printf '\n== %s\n' "$*"; }

install() {
  local package missing=() as_root=()
  set -- "${build_packages[@]}" "$@"
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian, so nothing is installed for you. By their Debian names, you need:"
    echo "$*" | fold -s
    return
  fi
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# unpack FOLDER PACKAGE...: for servers, which installing would start on every interface.
unpack() {
  local folder=$1 package
  [[ -d $folder ]] || ! command -v apt-get >/dev/null && return
  say "Unpacking ${*:2} in $folder"
  rm -rf "$folder.partial"
  mkdir -p "$folder.partial"
  (cd "$folder.partial" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "${@:2}")
  for package in "$folder.partial"/*.deb; do
    dpkg -x "$package" "$folder.partial"
    rm "$package"
  done
  mv "$folder.partial" "$folder"
}

# conda_create FOLDER PACKAGE...: for what Debian lacks. It changes nothing outside that folder and
# micromamba's cache.
conda_create() {
  local list=$1/conda-meta/wanted
  [[ ! -f $list || $(<"$list") != "${*:2}" ]] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "$0: this takes packages from conda-forge; put micromamba on the PATH first" >&2
    exit 1
  fi
  say "Installing ${*:2} in $1"
  rm -rf "$1"
  micromamba create -q -y -p "$1" --override-channels -c conda-forge "${@:2}"
  echo "${*:2}" >"$list"
}
