# shellcheck shell=bash
# `make_root FOLDER` unpacks Debian's arm64 Mono there, with what the module is built against. Its
# apt has its own state, so the machine's packages and architectures stay as they are.

# These come with all that they depend on.
root_packages=(mono-runtime-sgen zlib1g-dev libzstd-dev libfmt-dev libgtest-dev
  libprotozero-dev nlohmann-json3-dev libglib2.0-0 libpcre2-dev libxml2)
# These would bring Python and Perl.
root_packages_alone=(libmono-2.0-dev libglib2.0-dev)

make_root() {
  local root=$1 state=$1.apt wanted="${root_packages[*]} ${root_packages_alone[*]}" package link
  [[ -f $root/packages && $(<"$root/packages") == "$wanted" ]] && return
  say "Unpacking Debian's arm64 packages in $root"
  rm -rf "$root" "$state"
  mkdir -p "$root"/usr/lib "$state"/{lists,archives}/partial
  touch "$state/status"
  # The machine's apt.conf names its mirrors and proxy, and also hooks that would change its state.
  printf '#clear %s;\n' APT::Architectures APT::Update::{Pre-Invoke,Post-Invoke{,-Success}} \
    >"$state/apt.conf"
  local apt=(apt-get -qq -c "$state/apt.conf" -o APT::Architecture=arm64 -o APT::Architectures::=arm64
    -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state"
    -o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none)
  "${apt[@]}" update
  "${apt[@]}" install -y --download-only --no-install-recommends "${root_packages[@]}"
  (cd "$state/archives" && "${apt[@]}" download "${root_packages_alone[@]}")

  ln -s usr/lib "$root/lib"
  for package in "$state"/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$root"
  done
  # An absolute link would lead to the machine's own files.
  find "$root" -lname '/*' | while read -r link; do
    ln -sfnr "$root$(readlink "$link")" "$link"
  done
  rm -rf "$state"
  echo "$wanted" >"$root/packages"
}
